/** A clip's Gaussians at any time. */

import type { Clip } from "../manifest.ts";
import { Passage } from "./passage.ts";
import { Reader } from "./reader.ts";
import { type Seated, Seating } from "./seating.ts";
import type { Sheet } from "./sheet.ts";

const SNAP = 0.01; // frames; a time this close to a frame shows that frame
const REFILL = 1; // seconds that are fetched before play goes on, once it has run dry

export interface Moment {
  /** In frames, from 0. */
  time: number;
  playing: boolean;
  loop: boolean;
  /** How many the clip has by now. */
  frames: number;
}

export class Timeline {
  readonly #reader: Reader;
  readonly #seating: Seating;
  #index = Number.NaN;
  #shown: Seated;
  #spare: Sheet;
  readonly #between: Sheet;
  #next: { seated: Seated; passage?: Passage } | undefined;

  constructor(folder: URL, clip: Clip) {
    this.#reader = new Reader(folder, clip);
    this.#seating = new Seating(this.#reader.header, this.#reader.changes.corners);
    this.#shown = this.#seating.nobody();
    this.#spare = this.#seating.layout.blank();
    this.#between = this.#seating.layout.blank();
  }

  /** Calls must not overlap, and each may write over the sheet of the one before. `signal` ends any wait for the network. */
  async at({ time, playing, loop, frames }: Moment, signal: AbortSignal): Promise<Sheet> {
    const { groups, header } = this.#reader;
    const index = Math.min(Math.floor(time + SNAP), frames - 1);
    const share = index < frames - 1 ? time - index : 0;
    groups.clip.frames = frames;
    groups.follow(index, playing, loop);
    if (playing && !groups.has(Math.min(index + 1, frames - 1))) {
      // A failure ahead is reported when play gets there.
      await groups.record(Math.min(index + Math.ceil(REFILL * header.fps), frames - 1), signal).catch(() => {});
    }

    if (index !== this.#index) {
      const ready = index === this.#index + 1 && this.#next?.seated;
      const seated = ready || (await this.#seat(index, signal));
      if (seated.texels !== this.#shown.texels) this.#reader.release(this.#shown.texels);
      [this.#index, this.#shown, this.#next, this.#spare] = [index, seated, undefined, this.#shown.sheet];
    }
    if (share < SNAP) return this.#shown.sheet;
    this.#next ??= { seated: await this.#seat(index + 1, signal) };
    this.#next.passage ??= new Passage(header, this.#seating.layout, this.#shown, this.#next.seated);
    return this.#next.passage.at(share, this.#between);
  }

  async #seat(index: number, signal: AbortSignal): Promise<Seated> {
    const texels = await this.#reader.texels(index, signal);
    return this.#seating.seat(this.#shown, texels, index === this.#index + 1, this.#spare);
  }
}
