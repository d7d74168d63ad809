/** Reads a section's runs of whole numbers in turn. It throws at one that is cut short, or longer than `most`. */
export class Runs {
  readonly #bytes: Uint8Array;
  readonly #view: DataView;
  readonly #most: number;
  #at = 0;

  constructor(bytes: Uint8Array, most: number) {
    this.#bytes = bytes;
    this.#view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    this.#most = most;
  }

  plain(): Uint32Array {
    const bytes = this.#bytes;
    const [count, width] = [this.#view.getUint32(this.#at, true), this.#view.getUint8(this.#at + 4)];
    let at = this.#at + 5;
    this.#at = at + count * width;
    if (count > this.#most || width > 4 || this.#at > bytes.length) throw new RangeError("a run is invalid");
    const run = new Uint32Array(count);
    for (let shift = 0; shift < 8 * width; shift += 8) {
      for (let index = 0; index < count; index++) run[index]! |= bytes[at++]! << shift;
    }
    return run;
  }

  /** The numbers must all be below `limit`. */
  rising(limit: number): Uint32Array {
    const run = this.plain();
    let last = -1;
    for (let index = 0; index < run.length; index++) run[index] = last += run[index]! + 1;
    if (last >= limit) throw new RangeError("a list runs past its end");
    return run;
  }

  signed(): Int32Array {
    const run = new Int32Array(this.plain().buffer);
    for (let index = 0; index < run.length; index++) run[index] = (run[index]! >>> 1) ^ -(run[index]! & 1);
    return run;
  }
}
