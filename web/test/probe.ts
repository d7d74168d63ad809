/**
 * A script that runs the decoder over published folders, and posts what it finds to the page's server.
 *
 * `?site=A&site=B` gives each frame's checksums, in order and then backwards. `&rounds=N` times the clip instead.
 */

import crc32 from "crc-32";
import { Reader } from "../src/clip/reader.ts";
import { buffersOf, type Sheet } from "../src/clip/sheet.ts";
import type { Reply, Request } from "../src/clip/worker.ts";
import { type Clip, loadManifest } from "../src/manifest.ts";

const { signal } = new AbortController();

async function checksums(url: URL, clip: Clip): Promise<(number | null)[][]> {
  const [reader, order, found] = [new Reader(url, clip), [...Array(clip.frames).keys()], [] as (number | null)[][]];
  for (const index of [...order, ...order.toReversed()]) {
    const { slots, codes, sources } = await reader.texels(index, signal);
    found.push(
      [slots, codes, sources].map((part) =>
        part ? crc32.buf(new Uint8Array(part.buffer, 0, part.byteLength)) >>> 0 : null,
      ),
    );
  }
  return found;
}

/** Returns the frames a second that the player's own worker delivers: at whole frames, and with half-frames too. */
async function rates(url: URL, clip: Clip, rounds: number): Promise<number[]> {
  const [worker, found] = [new Worker("worker.js"), [] as number[]];
  worker.postMessage({ folder: url.href, clip } satisfies Request);
  for (const step of [1, 0.5]) {
    let spare: Sheet | undefined;
    const start = performance.now();
    for (let time = 0; time < rounds * clip.frames; time += step) {
      const moment = { time: time % clip.frames, playing: true, loop: true, frames: clip.frames };
      worker.postMessage({ id: time, moment, spare } satisfies Request, buffersOf(spare));
      const reply = await new Promise<Reply>((resolve) =>
        Object.assign(worker, { onmessage: ({ data }: MessageEvent) => resolve(data) }),
      );
      if ("failure" in reply) throw new Error(reply.failure);
      spare = reply.sheet;
    }
    found.push((1000 * rounds * clip.frames) / (performance.now() - start));
  }
  return found;
}

async function probe(): Promise<unknown> {
  const [fields, found] = [new URLSearchParams(location.search), [] as unknown[]];
  for (const site of fields.getAll("site")) {
    const [url, rounds] = [new URL(`${site}/scene.json`, location.href), Number(fields.get("rounds"))];
    const clip = (await loadManifest(url, signal)).clip!;
    found.push(await (rounds ? rates(url, clip, rounds) : checksums(url, clip)));
  }
  return found;
}

probe()
  .catch(String)
  .then((found) => fetch("/", { method: "POST", body: JSON.stringify(found) }));
