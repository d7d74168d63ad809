/** Gaussians as the textures take them. A row has a position in floats, and the file's bytes for the rest. */

import type { Header } from "../format/header.ts";

/** Bytes in a texel. A row's attributes are dealt out over as many textures as they need. */
export const TEXEL = 16;
const SPARE = 1.25; // times the capacity, so that those who fade out and those who fade in both have rows

export interface Sheet {
  centres: Float32Array<ArrayBuffer>;
  /** One texture after another. An opacity byte of 0 marks an empty row. */
  attributes: Uint8Array<ArrayBuffer>;
  /** No row from this one on has ever been used. */
  used: number;
}

export class Layout {
  /** A square number, which is the textures' size. */
  readonly rows: number;
  readonly attributes: number;
  readonly textures: number;

  constructor(header: Header) {
    this.rows = Math.ceil(Math.sqrt(SPARE * header.capacity + 1)) ** 2;
    this.attributes = header.quantizer.low.length;
    this.textures = Math.ceil(this.attributes / TEXEL);
  }

  offset(row: number, attribute: number): number {
    return ((attribute >> 4) * this.rows + row) * TEXEL + (attribute & (TEXEL - 1));
  }

  blank(): Sheet {
    const attributes = new Uint8Array(this.textures * this.rows * TEXEL);
    return { centres: new Float32Array(3 * this.rows), attributes, used: 0 };
  }
}

/** Copying `into` an old sheet is several times as quick as making a new one. */
export function copyOf({ centres, attributes, used }: Sheet, into: Sheet): Sheet {
  into.centres.set(centres);
  into.attributes.set(attributes);
  return { ...into, used };
}

export function buffersOf(sheet: Sheet | undefined): ArrayBuffer[] {
  return sheet ? [sheet.centres.buffer, sheet.attributes.buffer] : [];
}
