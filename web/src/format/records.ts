/** Records: each holds one frame, as its changes from another. */

import crc32 from "crc-32";

const PREFIX = 16; // bytes before the body
const INFLATION = 8; // times the largest record is more than any inflates to
export const NO_BASE = -1;

export type Bytes = Uint8Array<ArrayBuffer>;

/** Yields each record as soon as it is whole. It ends early at one that claims to be over `largest` bytes. */
export async function* splitRecords(chunks: AsyncIterable<Uint8Array>, largest: number): AsyncGenerator<Bytes> {
  let [record, filled] = [new Uint8Array(PREFIX), 0];
  for await (let chunk of chunks) {
    while (chunk.length) {
      const part = chunk.subarray(0, record.length - filled);
      record.set(part, filled);
      [chunk, filled] = [chunk.subarray(part.length), filled + part.length];
      if (filled < record.length) break;
      const length = PREFIX + new DataView(record.buffer).getUint32(4, true);
      if (length > largest) return yield record;
      if (length > filled) {
        const prefix = record;
        record = new Uint8Array(length);
        record.set(prefix);
      } else {
        yield record;
        [record, filled] = [new Uint8Array(PREFIX), 0];
      }
    }
  }
}

/** Returns where the checksum of each of a clip's records starts from. */
export function checksumSeed(header: string): number {
  return crc32.str(header);
}

export function isIntact(record: Bytes, index: number, seed: number): boolean {
  const view = new DataView(record.buffer);
  return view.getInt32(0, true) === crc32.buf(record.subarray(4), seed) && view.getUint32(8, true) === index;
}

export function baseOf(record: Bytes): number {
  return new DataView(record.buffer).getInt32(12, true);
}

export async function inflate(record: Bytes, largest: number): Promise<Uint8Array> {
  const stream = new DecompressionStream("deflate-raw");
  const [writer, reader, parts] = [stream.writable.getWriter(), stream.readable.getReader(), [] as Uint8Array[]];
  Promise.allSettled([writer.write(record.subarray(PREFIX)), writer.close()]); // The reader gets their errors too.
  let length = 0;
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    parts.push(part.value);
    length += part.value.length;
    if (length > INFLATION * largest) throw new RangeError("it is too long");
  }
  const body = new Uint8Array(length);
  for (const part of parts.reverse()) {
    length -= part.length;
    body.set(part, length);
  }
  return body;
}
