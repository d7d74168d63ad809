/** The way from one frame to the next: Gaussians move and change, and those that only one frame has fade. */

import { type Header, LOGIT, QUAT } from "../format/header.ts";
import type { Seated } from "./seating.ts";
import { copyOf, type Layout, type Sheet, TEXEL } from "./sheet.ts";

const FADE = 2; // A fade takes half the way.
const CELL = 0.4; // times the core: the side of the cubes within which Gaussians are taken to move alike

/** `after` must have been seated after `before`. */
export class Passage {
  readonly #ranges: Header["quantizer"];
  readonly #layout: Layout;
  readonly #before: Sheet;
  readonly #after: Seated;
  readonly #moving: number[] = [];
  readonly #jumping: number[] = [];
  /** For each cube that holds a fading Gaussian, the sum of the shifts of those that move in it, and their count. */
  readonly #drifts = new Map<number, [number, number, number, number]>();

  constructor(header: Header, layout: Layout, before: Seated, after: Seated) {
    this.#ranges = header.quantizer;
    this.#layout = layout;
    this.#before = before.sheet;
    this.#after = after;
    if (after.cut) return;
    const from = before.sheet.centres;
    const to = after.sheet.centres;
    const furthest = after.texels.sources ? Number.POSITIVE_INFINITY : header.quantizer.core ** 2;
    for (const row of [...after.ending, ...after.starting]) this.#drifts.set(this.#cube(row), [0, 0, 0, 0]);
    for (const row of after.changed) {
      const x = to[3 * row]! - from[3 * row]!;
      const y = to[3 * row + 1]! - from[3 * row + 1]!;
      const z = to[3 * row + 2]! - from[3 * row + 2]!;
      const moves = x * x + y * y + z * z < furthest;
      (moves ? this.#moving : this.#jumping).push(row);
      const drift = moves && this.#drifts.get(this.#cube(row));
      if (!drift) continue;
      drift[0] += x;
      drift[1] += y;
      drift[2] += z;
      drift[3]++;
    }
  }

  /** Returns the Gaussians when this share of the way is done. They may be written into `spare`. */
  at(share: number, spare: Sheet): Sheet {
    const [before, after] = [this.#before, this.#after];
    if (after.cut) return share < 0.5 ? before : after.sheet;
    const sheet = copyOf(after.sheet, spare);
    for (const row of this.#moving) this.#mix(sheet, row, share);
    for (const row of share < 0.5 ? this.#jumping : []) this.#mix(sheet, row, 0);
    for (const row of after.ending) this.#fade(sheet, before, row, 1 - share, share);
    for (const row of after.starting) this.#fade(sheet, after.sheet, row, share, share - 1);
    return sheet;
  }

  #cube(row: number): number {
    const centres = this.#after.sheet.centres;
    const side = CELL * this.#ranges.core;
    let key = 0;
    for (let at = 3 * row; at < 3 * row + 3; at++) key = (key << 10) | (Math.floor(centres[at]! / side) & 1023);
    return key;
  }

  #mix({ centres, attributes }: Sheet, row: number, share: number): void {
    const { centres: oldCentres, attributes: old } = this.#before;
    const { low, step } = this.#ranges;
    const layout = this.#layout;
    for (let at = 3 * row; at < 3 * row + 3; at++) centres[at]! += (1 - share) * (oldCentres[at]! - centres[at]!);
    const quat = layout.offset(row, 0);
    let agreement = 0;
    for (let each = QUAT; each < LOGIT; each++) {
      agreement +=
        (low[each]! + step[each]! * old[quat + each]!) * (low[each]! + step[each]! * attributes[quat + each]!);
    }
    for (let each = QUAT; agreement < 0 && each < LOGIT; each++) {
      attributes[quat + each] = Math.min(255, Math.round((-2 * low[each]!) / step[each]! - attributes[quat + each]!));
    }
    const weight = Math.round(256 * share);
    for (let first = 0; first < layout.attributes; first += TEXEL) {
      const start = layout.offset(row, first);
      const end = start + Math.min(TEXEL, layout.attributes - first);
      for (let at = start; at < end; at++)
        attributes[at] = old[at]! + ((weight * (attributes[at]! - old[at]!) + 128) >> 8);
    }
  }

  #fade(sheet: Sheet, source: Sheet, row: number, shown: number, travel: number): void {
    const [low, step, at] = [this.#ranges.low[LOGIT]!, this.#ranges.step[LOGIT]!, this.#layout.offset(row, LOGIT)];
    const opacity = Math.min(1, FADE * shown) / (1 + Math.exp(-low - step * source.attributes[at]!));
    sheet.attributes[at] = Math.max(0, Math.round((Math.log(opacity / (1 - opacity)) - low) / step));
    const drift = this.#drifts.get(this.#cube(row))!;
    for (let axis = 0; drift[3] && axis < 3; axis++)
      sheet.centres[3 * row + axis]! += (travel * drift[axis]!) / drift[3];
  }
}
