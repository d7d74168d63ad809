/** Version 3's form of a frame's changes from another. */

import { cornersOf, type Header, WIDE } from "./header.ts";
import { Runs } from "./runs.ts";
import { NEW, rankOf, type Texels } from "./texels.ts";

const [CHANGES, SOURCES_AS_CHANGES, SOURCES, OPTIONAL] = [0, 1, 2, 128];
const SHELL_BITS = 11;
const SHELLS = 2 ** (16 - SHELL_BITS);
const STRIPS = 128; // of 16 rows, in the tallest atlas
const RANKS = 2 ** 24; // more than any atlas has slots

/** Decodes the frames of one clip. */
export class Changes {
  readonly corners: Uint16Array;
  /** The buffer of some codes that are no longer needed, for the next frame's. */
  spare: ArrayBufferLike | undefined;
  readonly #columns: number;
  readonly #width: number;
  readonly #capacity: number;

  constructor(header: Header) {
    this.corners = cornersOf(header.grid);
    this.#columns = WIDE + header.quantizer.low.length;
    this.#width = 2 * header.grid.u_edges.length;
    this.#capacity = header.capacity;
  }

  /** Returns `base` with the changes of an inflated body made. Throws if they do not fit it or each other. */
  apply(base: Texels, body: Uint8Array): Texels {
    const sections = sectionsOf(body);
    const runs = new Runs(sections.get(CHANGES) ?? body.subarray(0, 0), Math.max(this.#capacity, SHELLS));
    const { frame, fresh } = this.#carry(base, runs);
    this.#alter(frame, runs);
    this.#fill(frame.codes, fresh, runs);

    const sources = sections.get(SOURCES);
    if (!sources) return sections.has(SOURCES_AS_CHANGES) ? frame : { ...frame, sources: undefined };
    const listed = new Runs(sources, this.#capacity);
    const [entered, from] = [listed.rising(RANKS), listed.plain()];
    frame.sources.set(frame.slots);
    entered.forEach((slot, index) => {
      frame.sources[rankOf(frame.slots, slot)] = from[index]! + NEW;
    });
    return frame;
  }

  /** Returns the frame's slots with the codes that they take from the base, and the ranks of the new Gaussians. */
  #carry(base: Texels, runs: Runs): { frame: Required<Texels>; fresh: number[] } {
    const columns = this.#columns;
    const corners = this.corners;
    const left = runs.rising(base.slots.length);
    const entered = runs.rising(corners.length / 2);
    const from = runs.plain();
    const count = base.slots.length - left.length + entered.length;
    if (count > this.#capacity || from.length !== entered.length) throw new RangeError("its slots do not fit");
    const slots = new Int32Array(count);
    const ranks = new Int32Array(count);
    const arrivals = merge(base.slots, left, entered, slots, ranks);
    const [sources, altered, fresh] = [slots.slice(), new Uint8Array(count), [] as number[]];
    for (let index = 0; index < arrivals.length; index++) {
      const rank = arrivals[index]!;
      sources[rank] = from[index]! + NEW;
      ranks[rank] = rankOf(base.slots, sources[rank]!);
      if (sources[rank] === NEW) fresh.push(rank);
      else if (ranks[rank] === NEW) throw new RangeError("a Gaussian comes from an empty slot");
    }
    const codes = new Uint16Array(this.spare ?? new ArrayBuffer(2 * this.#capacity * columns), 0, count * columns);
    this.spare = undefined;
    gather(base.codes, ranks, columns, codes);
    for (const rank of arrivals) {
      for (let angle = 0; angle < 2 && ranks[rank] !== NEW; angle++) {
        codes[rank * columns + angle]! += corners[2 * sources[rank]! + angle]! - corners[2 * slots[rank]! + angle]!;
      }
    }
    return { frame: { slots, codes, sources, descent: { base: base.slots, ranks, altered } }, fresh };
  }

  #alter({ slots, codes, descent }: Required<Texels>, runs: Runs): void {
    const columns = this.#columns;
    const width = this.#width;
    // They come by row. Two stable sorts put them by shell, then by strip of 16 rows, then by column, then by row.
    let order = runs.rising(slots.length);
    const keys = new Uint16Array(order.length);
    for (let index = 0; index < keys.length; index++) keys[index] = slots[order[index]!]! % width;
    order = sortedBy(keys, order);
    for (let index = 0; index < keys.length; index++) {
      const rank = order[index]!;
      keys[index] = (codes[rank * columns + 2]! >> SHELL_BITS) * STRIPS + ((slots[rank]! / width) >> 4);
      descent.altered[rank] = 1;
    }
    order = sortedBy(keys, order);
    for (let code = 0; code < WIDE; code++) shift(codes, columns, code, order, runs.plain(), runs.signed());
    for (let code = WIDE; code < columns; code++) {
      nudge(codes, columns, code, order, runs.plain()[0]!, runs.rising(order.length), runs.signed());
    }
  }

  #fill(codes: Uint16Array, fresh: number[], runs: Runs): void {
    const columns = this.#columns;
    for (let code = 0; code < columns; code++) {
      const way = runs.plain()[0];
      const [numbers, mask] = [way ? runs.signed() : runs.plain(), code < WIDE ? 0xffff : 0xff];
      for (let index = 0, last = 0; index < fresh.length; index++) {
        const at = fresh[index]! * columns + code;
        const guess = way === 1 ? last : way === 2 && code ? codes[at - 1]! : 0;
        codes[at] = last = (guess + numbers[index]!) & mask;
      }
    }
  }
}

/** Fills in the slots that stay or are entered, and the old ranks of those that stay. Returns the entered ones' ranks. */
function merge(
  old: Int32Array,
  left: Uint32Array,
  entered: Uint32Array,
  slots: Int32Array,
  ranks: Int32Array,
): Int32Array {
  const arrivals = new Int32Array(entered.length);
  for (let before = 0, rank = 0, gone = 0, come = 0; before <= old.length; before++) {
    const slot = before < old.length ? old[before]! : RANKS;
    for (; come < entered.length && entered[come]! < slot; come++, rank++) {
      if (rank && slots[rank - 1] === entered[come]) throw new RangeError("a slot is entered that was not left");
      slots[rank] = entered[come]!;
      arrivals[come] = rank;
    }
    if (gone < left.length && left[gone] === before) gone++;
    else if (before < old.length) {
      slots[rank] = slot;
      ranks[rank++] = before;
    }
  }
  return arrivals;
}

/** Copies these rows of a table, but for NEW. Most lie in long stretches. */
function gather(table: Uint16Array, rows: Int32Array, columns: number, found: Uint16Array): void {
  for (let start = 0, end = 1; start < rows.length; start = end++) {
    const first = rows[start]!;
    if (first === NEW) continue;
    while (end < rows.length && rows[end] === first + end - start) end++;
    found.set(table.subarray(first * columns, (first + end - start) * columns), start * columns);
  }
}

/** A counting sort, which keeps the order of equal keys. */
function sortedBy(keys: Uint16Array, values: Uint32Array): Uint32Array {
  const starts = new Int32Array(SHELLS * STRIPS + 1);
  const sorted = new Uint32Array(values.length);
  for (let index = 0; index < keys.length; index++) starts[keys[index]! + 1]!++;
  for (let key = 1; key < starts.length; key++) starts[key]! += starts[key - 1]!;
  for (let index = 0; index < keys.length; index++) sorted[starts[keys[index]!]!++] = values[index]!;
  return sorted;
}

/** The shell is read from the radius's code, which is the last of the three to change. */
function shift(
  codes: Uint16Array,
  columns: number,
  code: number,
  order: Uint32Array,
  factors: Uint32Array,
  differences: Int32Array,
): void {
  for (let index = 0, sum = 0; index < order.length; index++) {
    const at = order[index]! * columns;
    sum = (sum + differences[index]!) | 0;
    codes[at + code]! += Math.imul(sum, factors[codes[at + 2]! >> SHELL_BITS]!);
  }
}

function nudge(
  codes: Uint16Array,
  columns: number,
  code: number,
  order: Uint32Array,
  factor: number,
  places: Uint32Array,
  steps: Int32Array,
): void {
  for (let index = 0; index < places.length; index++) {
    const at = order[places[index]!]! * columns + code;
    codes[at] = (codes[at]! + Math.imul(steps[index]!, factor)) & 0xff;
  }
}

function sectionsOf(body: Uint8Array): Map<number, Uint8Array> {
  const [sections, view] = [new Map<number, Uint8Array>(), new DataView(body.buffer, body.byteOffset, body.length)];
  for (let at = 0; at + 5 <= body.length; ) {
    const [kind, end] = [view.getUint8(at), at + 5 + view.getUint32(at + 1, true)];
    if (kind > SOURCES && kind < OPTIONAL) throw new RangeError("it needs a newer player");
    sections.set(kind, body.subarray(at + 5, end));
    at = end;
  }
  return sections;
}
