/** The header of a scene file, and where its slots lie. docs/format.md is the reference for this folder. */

import type { Axes, Vector } from "../manifest.ts";

/** The position's codes, which have 16 bits. The others have 8. */
export const WIDE = 3;
/** Where the rotation and the opacity lie among those others. */
export const QUAT = 3;
export const LOGIT = 7;

export interface Header {
  fps: number;
  capacity: number;
  seek_interval: number;
  quantizer: { origin: Vector; axes: Axes; core: number; reach: number; low: number[]; step: number[] };
  grid: { u_edges: number[]; v_edges: number[]; layers: number };
}

/** Returns the θ and φ codes at which each slot's first cell begins, two numbers for each slot. */
export function cornersOf({ u_edges, v_edges, layers }: Header["grid"]): Uint16Array {
  const width = 2 * u_edges.length;
  const corners = new Uint16Array(2 * width * v_edges.length);
  for (let layer = 0, left = 0, top = 0; layer < layers; layer++) {
    const [across, down] = [2 ** Math.floor(layer / 2), 2 ** Math.ceil(layer / 2)];
    const [columns, rows] = [u_edges.length / across, v_edges.length / down];
    for (let row = 0; row < rows; row++) {
      for (let column = 0, at = 2 * ((top + row) * width + left); column < columns; column++) {
        corners[at++] = u_edges[column * across]!;
        corners[at++] = v_edges[row * down]!;
      }
    }
    if (layer % 2) top += rows;
    else left += columns;
  }
  return corners;
}
