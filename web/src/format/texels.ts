/** The source of a Gaussian that the frame before did not have, and the rank of an empty slot. */
export const NEW = -1;

/** One frame's occupied slots. */
export interface Texels {
  /** In rising order. A slot's place here is its rank. */
  slots: Int32Array;
  /** Each slot's codes in turn, with θ and φ counted from its corner. */
  codes: Uint16Array;
  /** The slot that each Gaussian had in the frame before, or NEW, if the file says. */
  sources?: Int32Array;
  /** For each Gaussian, its rank in the base frame, or NEW, and whether it has changed since. */
  descent?: { base: Int32Array; ranks: Int32Array; altered: Uint8Array };
}

export const EMPTY: Texels = { slots: new Int32Array(), codes: new Uint16Array() };

export function rankOf(slots: Int32Array, slot: number): number {
  let low = 0;
  let high = slots.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (slots[middle]! < slot) low = middle + 1;
    else high = middle;
  }
  return slots[low] === slot ? low : NEW;
}
