/** The worker that fetches and decodes a clip. Each request makes the one before it stop waiting for the network. */

import type { Clip } from "../manifest.ts";
import { buffersOf, copyOf, type Sheet } from "./sheet.ts";
import { type Moment, Timeline } from "./timeline.ts";

/** `spare` is an earlier sheet, handed back to be used again. */
type Question = { id: number; moment: Moment; spare?: Sheet };
export type Request = { folder: string; clip: Clip } | Question;
export type Reply = { id: number; moment: Moment } & ({ sheet: Sheet } | { failure: string });

let timeline: Timeline;
let latest = new AbortController();
let queue = Promise.resolve();

async function answer({ id, moment, spare }: Question, signal: AbortSignal): Promise<void> {
  try {
    signal.throwIfAborted();
    const found = await timeline.at(moment, signal);
    const sheet = copyOf(found, spare ?? structuredClone(found));
    postMessage({ id, moment, sheet } satisfies Reply, { transfer: buffersOf(sheet) });
  } catch (error) {
    if (!signal.aborted) postMessage({ id, moment, failure: (error as Error).message } satisfies Reply);
  }
}

addEventListener("message", ({ data }: MessageEvent<Request>) => {
  if ("clip" in data) {
    timeline = new Timeline(new URL(data.folder), data.clip);
    return;
  }
  latest.abort();
  latest = new AbortController();
  const { signal } = latest;
  queue = queue.then(() => answer(data, signal));
});
