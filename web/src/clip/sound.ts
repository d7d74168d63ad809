/** A clip's sound, which follows the clock and corrects it. */

import { downloadWhole } from "../network.ts";

const [SLOWEST, FASTEST] = [0.25, 4]; // Browsers fall silent, or refuse, beyond these rates.
const LOST = 0.3; // seconds from the clock, beyond which the sound is moved to it
const END = 0.1; // seconds before its end, after which a sound that has stopped is not started again

export class Sound {
  readonly element = new Audio();
  #ready = false;
  #placed = false;

  /** `blocked` is called if the browser wants a click before it makes any sound. */
  readonly #blocked: () => void;

  constructor(url: URL, signal: AbortSignal, blocked: () => void, failed: (error: Error) => void) {
    this.#blocked = blocked;
    signal.addEventListener("abort", () => {
      this.element.pause();
      URL.revokeObjectURL(this.element.src);
    });
    this.#open(url, signal).catch((error: Error) => signal.aborted || failed(error));
  }

  /** A browser cannot seek in a file from a host that ignores ranges, and gives up on one that is dropped. */
  async #open(url: URL, signal: AbortSignal): Promise<void> {
    const audio = this.element;
    const load = (source: string) => {
      audio.src = source;
      return new Promise<boolean>((done) => {
        audio.onloadedmetadata = () => done(audio.seekable.length > 0 && audio.seekable.end(0) > 0);
        audio.onerror = () => done(false);
      });
    };
    if (await load(url.href)) {
      this.#ready = true;
      await new Promise((broken) => audio.addEventListener("error", broken, { once: true, signal }));
      this.#ready = false;
    }
    this.#ready = await load(URL.createObjectURL(await downloadWhole(url, signal)));
    if (!this.#ready) throw new Error("The sound is damaged, or this browser cannot play it.");
  }

  /** The clock has jumped. */
  forget(): void {
    this.#placed = false;
  }

  /** Plays from `time` at `rate`, or pauses at a rate of 0. Returns the time that is being heard, if any is. */
  follow(time: number, rate: number): number | undefined {
    const audio = this.element;
    if (!this.#ready || audio.muted || rate < SLOWEST || rate > FASTEST || time > audio.duration - END) {
      if (rate < SLOWEST || rate > FASTEST || audio.muted) audio.pause();
      this.#placed = false;
      return undefined;
    }
    if (!this.#placed || Math.abs(audio.currentTime - time) > LOST) audio.currentTime = time;
    this.#placed = true;
    if (audio.playbackRate !== rate) audio.playbackRate = rate;
    if (audio.paused) audio.play().catch((error: Error) => error.name === "NotAllowedError" && this.#blocked());
    return audio.currentTime;
  }
}
