/** Fetching whole files, with no range requests, again if they are dropped. */

const WAITS = [250, 500, 1000, 2000, 4000]; // milliseconds before each further try
const SILENCE = 20_000; // milliseconds with no bytes, after which a request counts as dropped
const PASSING = new Set([408, 429, 500, 502, 503, 504]);

/** A failure that another try would not mend. Its message is for the person watching. */
export class FileError extends Error {}

export function nameOf(url: URL): string {
  return url.pathname.slice(url.pathname.lastIndexOf("/") + 1);
}

/** Gives a file's chunks to `read`, and starts over if that throws anything but a `FileError`. */
export async function download<T>(
  url: URL,
  read: (chunks: AsyncIterable<Uint8Array<ArrayBuffer>>) => Promise<T>,
  signal: AbortSignal,
  cache: RequestCache = "default",
): Promise<T> {
  for (let tries = 0; ; tries++) {
    try {
      return await read(chunksOf(url, signal, tries ? "reload" : cache));
    } catch (error) {
      if (error instanceof FileError || signal.aborted) throw error;
      const wait = WAITS[tries];
      if (wait === undefined) throw new FileError(`${nameOf(url)} is cut short, or its server cannot be reached.`);
      await new Promise((resume) => setTimeout(resume, wait));
    }
  }
}

export function downloadWhole(url: URL, signal: AbortSignal, cache?: RequestCache): Promise<Blob> {
  return download(url, async (chunks) => new Blob(await Array.fromAsync(chunks)), signal, cache);
}

async function* chunksOf(url: URL, signal: AbortSignal, cache: RequestCache): AsyncGenerator<Uint8Array<ArrayBuffer>> {
  const attempt = new AbortController();
  const watch = () => setTimeout(() => attempt.abort(), SILENCE);
  let timer = watch();
  try {
    const response = await fetch(url, { cache, signal: AbortSignal.any([signal, attempt.signal]) });
    if (PASSING.has(response.status)) throw new Error(response.statusText);
    if (!response.ok) throw new FileError(`${nameOf(url)} is missing: the server answered ${response.status}.`);
    const reader = response.body!.getReader();
    for (let part = await reader.read(); !part.done; part = await reader.read()) {
      clearTimeout(timer);
      timer = watch();
      yield part.value;
    }
  } finally {
    clearTimeout(timer);
    attempt.abort();
  }
}
