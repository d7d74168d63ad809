/**
 * Gives each Gaussian a row that it keeps from frame to frame.
 *
 * The renderer sorts rows in the background, so it draws each frame in an order that is a little old. That is only
 * right if a row still holds the same Gaussian. It also leaves only the rows that change to be worked out again.
 */

import { type Header, LOGIT, WIDE } from "../format/header.ts";
import { EMPTY, NEW, rankOf, type Texels } from "../format/texels.ts";
import { copyOf, Layout, type Sheet, TEXEL } from "./sheet.ts";

const FREE = 0;
const ENDING = 1;
const TAKEN = 2;
const CODES = 65536;

/** A frame in its rows, and how those differ from the frame that it was seated after. */
export interface Seated {
  texels: Texels;
  /** For each rank. */
  rows: Int32Array;
  sheet: Sheet;
  changed: number[];
  ending: number[];
  starting: number[];
  /** Whether so many were new that they took the rows of those who end. */
  cut: boolean;
}

export class Seating {
  readonly layout: Layout;
  readonly #ranges: Header["quantizer"];
  readonly #corners: Uint16Array;
  /** The radius for each code, and the sine at each quarter of a step of θ, which covers φ's half steps too. */
  readonly #radii: Float64Array;
  readonly #sines = new Float32Array(4 * CODES).map((_, index) => Math.sin((index * Math.PI) / (2 * CODES)));

  constructor(header: Header, corners: Uint16Array) {
    const { core, reach } = header.quantizer;
    const step = Math.log1p(reach / core) / (CODES - 1);
    this.layout = new Layout(header);
    this.#ranges = header.quantizer;
    this.#corners = corners;
    this.#radii = new Float64Array(CODES).map((_, code) => core * Math.expm1(code * step));
  }

  nobody(): Seated {
    const sheet = this.layout.blank();
    return { texels: EMPTY, rows: new Int32Array(), sheet, changed: [], ending: [], starting: [], cut: false };
  }

  /**
   * `follows` says that `before` is the frame before. Otherwise a slot is taken to hold the same Gaussian.
   * `spare` is a sheet that is no longer needed.
   */
  seat(before: Seated, texels: Texels, follows: boolean, spare: Sheet): Seated {
    const { ranks, altered } =
      texels.descent?.base === before.texels.slots ? texels.descent : this.#match(before.texels, texels, follows);
    const rows = new Int32Array(ranks.length);
    const oldRows = before.rows;
    const state = new Uint8Array(this.layout.rows);
    const sheet = copyOf(before.sheet, spare);
    const [changed, fresh, ending, starting] = [[], [], [], []] as [number[], number[], number[], number[]];
    for (let rank = 0; rank < oldRows.length; rank++) state[oldRows[rank]!] = ENDING;
    for (let rank = 0; rank < ranks.length; rank++) {
      const old = ranks[rank]!;
      if (old === NEW || state[oldRows[old]!] === TAKEN) {
        fresh.push(rank);
        continue;
      }
      const row = oldRows[old]!;
      rows[rank] = row;
      state[row] = TAKEN;
      if (altered[rank]) {
        this.#write(sheet, row, texels, rank);
        changed.push(row);
      }
    }

    for (let row = 0; row < state.length; row++) {
      if (state[row] === ENDING) ending.push(row);
      else if (state[row] === FREE && starting.length < fresh.length) starting.push(row);
    }
    for (const row of ending) sheet.attributes[this.layout.offset(row, LOGIT)] = 0;
    for (let index = 0; index < fresh.length; index++) {
      const row = index < starting.length ? starting[index]! : ending[index - starting.length]!;
      rows[fresh[index]!] = row;
      this.#write(sheet, row, texels, fresh[index]!);
    }
    sheet.used = Math.max(sheet.used, (starting.at(-1) ?? 0) + 1);
    return { texels, rows, sheet, changed, ending, starting, cut: starting.length < fresh.length };
  }

  /** Works out what the decoder knows only of a frame's own base. */
  #match(
    before: Texels,
    { slots, codes, sources }: Texels,
    follows: boolean,
  ): { ranks: Int32Array; altered: Uint8Array } {
    const columns = WIDE + this.layout.attributes;
    const from = (follows && sources) || slots;
    const ranks = new Int32Array(slots.length);
    const altered = new Uint8Array(slots.length);
    for (let rank = 0, near = 0; rank < slots.length; rank++) {
      while (near < before.slots.length && before.slots[near]! < slots[rank]!) near++;
      const old = before.slots[near] === from[rank] ? near : rankOf(before.slots, from[rank]!);
      let same = old !== NEW && from[rank] === slots[rank];
      for (let code = 0; same && code < columns; code++)
        same = codes[rank * columns + code] === before.codes[old * columns + code];
      ranks[rank] = old;
      altered[rank] = same ? 0 : 1;
    }
    return { ranks, altered };
  }

  #write({ centres, attributes }: Sheet, row: number, { slots, codes }: Texels, rank: number): void {
    const { origin, axes } = this.#ranges;
    const layout = this.layout;
    const sines = this.#sines;
    const at = rank * (WIDE + layout.attributes);
    const corner = 2 * slots[rank]!;
    // In the table's steps, of which a right angle has CODES. θ counts from −π, which turns x and y about.
    const theta = 4 * ((codes[at]! + this.#corners[corner]!) & (CODES - 1)) + 2;
    const phi = 2 * ((codes[at + 1]! + this.#corners[corner + 1]!) & (CODES - 1)) + 1;
    const rho = this.#radii[codes[at + 2]!]!;
    const x = -rho * sines[phi]! * sines[theta]!;
    const y = -rho * sines[phi]! * sines[(theta + CODES) & (4 * CODES - 1)]!;
    const z = rho * sines[phi + CODES]!;
    for (let axis = 0; axis < 3; axis++) {
      centres[3 * row + axis] = origin[axis]! + x * axes[0][axis]! + y * axes[1][axis]! + z * axes[2][axis]!;
    }
    for (let first = 0; first < layout.attributes; first += TEXEL) {
      const end = at + WIDE + Math.min(layout.attributes, first + TEXEL);
      for (let to = layout.offset(row, first), code = at + WIDE + first; code < end; )
        attributes[to++] = codes[code++]!;
    }
  }
}
