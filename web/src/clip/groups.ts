/** A clip's groups of frames: a file for each seek point and the frames that follow it. A few are kept. */

import type { Header } from "../format/header.ts";
import { type Bytes, checksumSeed, isIntact, splitRecords } from "../format/records.ts";
import type { Clip } from "../manifest.ts";
import { download, FileError, nameOf } from "../network.ts";

const AHEAD = 3; // groups that are fetched during play, beyond the present one
const KEPT = 5;

/** A download, whose records can be used as they come. */
class Group {
  readonly records: Bytes[] = [];
  readonly stopper = new AbortController();
  readonly first: number;
  readonly count: number;
  failure: unknown;
  #news = Promise.withResolvers<void>();

  constructor(first: number, count: number) {
    this.first = first;
    this.count = count;
  }

  get whole(): boolean {
    return this.records.length === this.count;
  }

  async fetch(url: URL, largest: number, seed: number, cache: RequestCache): Promise<void> {
    const read = async (chunks: AsyncIterable<Uint8Array>) => {
      let place = 0;
      for await (const record of splitRecords(chunks, largest)) {
        const index = this.first + place;
        if (!isIntact(record, index, seed)) throw new FileError(`${nameOf(url)} is damaged at frame ${index}.`);
        this.records[place++] = record;
        this.#tell();
        if (place === this.count) return;
      }
      throw new Error("cut short");
    };
    await download(url, read, this.stopper.signal, cache).catch((error: unknown) => {
      this.failure = error;
      this.#tell();
    });
  }

  async record(index: number, signal: AbortSignal): Promise<Bytes> {
    const wake = () => this.#tell();
    signal.addEventListener("abort", wake);
    while (!this.records[index - this.first] && !this.failure && !signal.aborted) await this.#news.promise;
    signal.removeEventListener("abort", wake);
    return this.records[index - this.first] ?? Promise.reject(this.failure ?? signal.reason);
  }

  #tell(): void {
    this.#news.resolve();
    this.#news = Promise.withResolvers();
  }
}

export class Groups {
  readonly clip: Clip;
  readonly #folder: URL;
  readonly #interval: number;
  readonly #seed: number;
  /** By their first frames, the longest unused first. */
  readonly #held = new Map<number, Group>();
  #cache: RequestCache = "default";

  constructor(folder: URL, clip: Clip, header: Header) {
    this.#folder = folder;
    this.clip = clip;
    this.#interval = header.seek_interval;
    this.#seed = checksumSeed(clip.header);
  }

  seekPoint(index: number): number {
    return index - (index % this.#interval);
  }

  has(index: number): boolean {
    return this.#held.get(this.seekPoint(index))?.records[index % this.#interval] !== undefined;
  }

  /** Waits for a frame's record, unless `signal` ends the wait. */
  async record(index: number, signal: AbortSignal): Promise<Bytes> {
    const group = this.#group(this.seekPoint(index));
    try {
      return await group.record(index, signal);
    } catch (error) {
      if (group.failure) {
        this.#held.delete(group.first);
        this.#cache = "reload"; // The browser may have kept the bad copy.
      }
      throw error;
    }
  }

  /** Waits for a seek point's record, and fetches no more of its group than that. */
  async firstRecord(index: number, signal: AbortSignal): Promise<Bytes> {
    const group = this.#held.get(index) ?? this.#start(index, 1);
    try {
      return await group.record(index, signal);
    } finally {
      if (group !== this.#held.get(index)) group.stopper.abort();
    }
  }

  /** Drops what a viewer at this frame has no use for. During play it fetches the next groups, one at a time. */
  follow(index: number, playing: boolean, loop: boolean): void {
    const wanted = [this.seekPoint(index)];
    while (wanted.length <= AHEAD) {
      const next = wanted.at(-1)! + this.#interval;
      if (next >= this.clip.frames && !loop) break;
      wanted.push(next < this.clip.frames ? next : 0);
    }
    for (const [first, group] of this.#held) {
      if (wanted.includes(first) || (group.whole && this.#held.size <= KEPT)) continue;
      group.stopper.abort();
      this.#held.delete(first);
    }
    if (playing) wanted.every((first) => this.#group(first).whole);
  }

  #group(first: number): Group {
    const [held, count] = [this.#held.get(first), Math.min(this.#interval, this.clip.frames - first)];
    const group = held?.count === count ? held : this.#start(first, count);
    this.#held.delete(first);
    this.#held.set(first, group);
    return group;
  }

  #start(first: number, count: number): Group {
    const group = new Group(first, count);
    group.fetch(new URL(`frames/${first}.bin`, this.#folder), this.clip.largest, this.#seed, this.#cache);
    return group;
  }
}
