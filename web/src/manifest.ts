/** A published folder's `scene.json`. docs/format.md describes it. Positions are in the capture's world. */

import { downloadWhole, FileError, nameOf } from "./network.ts";

const VERSION = 1;

export type Vector = [number, number, number];
export type Axes = [Vector, Vector, Vector];

export interface Viewpoint {
  position: Vector;
  target: Vector;
  /** Degrees across the picture's shorter side. */
  fov: number;
  /** The scene's own, if it is left out. */
  up?: Vector;
}

export interface Clip {
  /** The JSON of a scene file's header, as the records' checksums cover it. */
  header: string;
  frames: number;
  /** The most bytes that a record can have. */
  largest: number;
  sound?: string;
  /** Whether a fit is still adding frames. */
  growing?: boolean;
}

export interface Place {
  name: string;
  position: Vector;
  /** The places that can be seen from here, nearest first. */
  neighbours: number[];
}

export interface Tour {
  splats: string;
  /** Where the origin of that file lies. */
  origin: Vector;
  places: Place[];
  /** How far the floor lies below a place. */
  height: number;
  /** A square picture from above, with ahead at its top. */
  plan: { picture: string; centre: Vector; side: number };
}

export interface Manifest {
  version: number;
  title: string;
  poster: string;
  /** Rows: right, ahead and up. */
  axes: Axes;
  /** How far the cameras were from what they saw. */
  distance: number;
  near: number;
  start: Viewpoint;
  clip?: Clip;
  tour?: Tour;
}

export async function loadManifest(url: URL, signal: AbortSignal): Promise<Manifest> {
  if (url.protocol === "file:") throw new FileError("Browsers play this folder only from a web server.");
  const text = await (await downloadWhole(url, signal, "no-cache")).text();
  const manifest: Manifest | null = await Promise.try(JSON.parse, text).catch(() => null);
  if (manifest && manifest.version > VERSION) throw new FileError(`${nameOf(url)} needs a newer player.`);
  if (!manifest?.start || !(manifest.clip ?? manifest.tour)) throw new FileError(`${nameOf(url)} is damaged.`);
  return manifest;
}
