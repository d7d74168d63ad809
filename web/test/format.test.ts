import assert from "node:assert/strict";
import { test } from "node:test";
import { crc32, deflateRawSync } from "node:zlib";
import { Changes } from "../src/format/changes.ts";
import type { Header } from "../src/format/header.ts";
import { checksumSeed, inflate, isIntact, splitRecords } from "../src/format/records.ts";
import { Runs } from "../src/format/runs.ts";
import { EMPTY } from "../src/format/texels.ts";

const HEADER = '{"note":"é"}';

function record(index: number, body: Uint8Array): Uint8Array<ArrayBuffer> {
  const bytes = Buffer.concat([Buffer.alloc(16), deflateRawSync(body)]);
  bytes.writeUInt32LE(bytes.length - 16, 4);
  bytes.writeUInt32LE(index, 8);
  bytes.writeUInt32LE(crc32(bytes.subarray(4), crc32(HEADER)), 0);
  return new Uint8Array(bytes);
}

test("records come out whole however the network cuts them", async () => {
  const records = [record(0, Buffer.from("one")), record(1, Buffer.alloc(0)), record(2, Buffer.alloc(999, "abc"))];
  const file = Buffer.concat(records);
  for (let size = 1; size <= file.length; size++) {
    async function* chunks() {
      for (let at = 0; at < file.length; at += size) yield file.subarray(at, at + size);
    }
    assert.deepEqual(await Array.fromAsync(splitRecords(chunks(), 100)), records);
  }
});

test("any flipped bit, or another frame's number, spoils a record", () => {
  const [good, seed] = [record(7, Buffer.from("body")), checksumSeed(HEADER)];
  assert.ok(isIntact(good, 7, seed) && !isIntact(good, 8, seed));
  for (let bit = 0; bit < 8 * good.length; bit++) {
    assert.ok(!isIntact(good.with(bit >> 3, good[bit >> 3]! ^ (1 << (bit & 7))), 7, seed));
  }
});

test("a body inflates, but not without limit", async () => {
  const body = new Uint8Array(200_000).map((_, index) => index % 251);
  assert.deepEqual(await inflate(record(0, body), 25_000), body);
  await assert.rejects(inflate(record(0, body), 24_999), /too long/);
});

test("runs are planes of bytes, as gaps or in zigzag", () => {
  const run = Uint8Array.of(3, 0, 0, 0, 2, 1, 0, 4, 0, 0, 1);
  assert.deepEqual([...new Runs(run, 3).plain()], [1, 0, 260]);
  assert.deepEqual([...new Runs(run, 3).rising(264)], [1, 2, 263]);
  assert.deepEqual([...new Runs(run, 3).signed()], [-1, 0, 130]);
  assert.throws(() => new Runs(run, 3).rising(263));
  assert.throws(() => new Runs(run, 2).plain());
  assert.throws(() => new Runs(run.subarray(0, 10), 3).plain());
});

test("a section that would change the decoding is refused", () => {
  const header = { capacity: 1, quantizer: { low: [0] }, grid: { u_edges: [0], v_edges: [0], layers: 1 } } as Header;
  assert.throws(() => new Changes(header).apply(EMPTY, Uint8Array.of(3, 0, 0, 0, 0)), /newer player/);
});
