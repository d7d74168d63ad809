/** Any frame's texels: quick in order, and exact in any order. */

import { Changes } from "../format/changes.ts";
import type { Header } from "../format/header.ts";
import { type Bytes, baseOf, inflate, NO_BASE } from "../format/records.ts";
import { EMPTY, type Texels } from "../format/texels.ts";
import type { Clip } from "../manifest.ts";
import { FileError } from "../network.ts";
import { Groups } from "./groups.ts";

interface Frame {
  index: number;
  texels: Texels;
}

const NOTHING: Frame = { index: NO_BASE, texels: EMPTY };

export class Reader {
  readonly header: Header;
  readonly groups: Groups;
  readonly changes: Changes;
  #last = NOTHING;
  #intraFrame = NOTHING;

  constructor(folder: URL, clip: Clip) {
    this.header = JSON.parse(clip.header);
    this.groups = new Groups(folder, clip, this.header);
    this.changes = new Changes(this.header);
  }

  /** Calls must not overlap. `signal` ends any wait for the network. */
  async texels(index: number, signal: AbortSignal): Promise<Texels> {
    const start = this.groups.seekPoint(index);
    if (this.#last.index < start || this.#last.index > index) this.#last = await this.#seekPoint(start, signal);
    while (this.#last.index < index) {
      const next = this.#last.index + 1;
      this.#last = await this.#apply(this.#last, await this.groups.record(next, signal), next);
    }
    return this.#last.texels;
  }

  /** The caller is done with a frame. */
  release(texels: Texels): void {
    if (![EMPTY, this.#last.texels, this.#intraFrame.texels].includes(texels)) this.changes.spare = texels.codes.buffer;
  }

  async #seekPoint(index: number, signal: AbortSignal): Promise<Frame> {
    if (index === this.#intraFrame.index) return this.#intraFrame;
    const record = await this.groups.record(index, signal);
    const base = baseOf(record) === NO_BASE ? index : baseOf(record);
    if (base !== this.#intraFrame.index) {
      this.#intraFrame = await this.#apply(NOTHING, await this.groups.firstRecord(base, signal), base);
    }
    return base === index ? this.#intraFrame : this.#apply(this.#intraFrame, record, index);
  }

  async #apply(base: Frame, record: Bytes, index: number): Promise<Frame> {
    try {
      if (baseOf(record) !== base.index) throw new RangeError(`it cannot build on frame ${baseOf(record)}`);
      return { index, texels: this.changes.apply(base.texels, await inflate(record, this.groups.clip.largest)) };
    } catch (error) {
      throw new FileError(`Frame ${index} cannot be decoded: ${(error as Error).message}.`);
    }
  }
}
