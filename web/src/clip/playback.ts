/** A clip's clock, which asks the worker for pictures and waits when they are late. */

import type { Header } from "../format/header.ts";
import type { Clip } from "../manifest.ts";
import { buffersOf, type Sheet } from "./sheet.ts";
import type { Sound } from "./sound.ts";
import type { Reply, Request } from "./worker.ts";

const LATE = 150; // milliseconds after which a picture that has not come stops the clock
const LONGEST_TICK = 1; // seconds; a page that was hidden goes on from where it was
const PULL = 10; // How quickly, a second, the clock closes on the sound.
const SLACK = 0.5; // frames by which the clock may differ from the sound
const UPDATES = 250; // milliseconds between `timeupdate` events

/** What the element keeps whether or not a clip is loaded. */
export interface Settings {
  paused: boolean;
  loop: boolean;
  rate: number;
}

export interface Screen {
  /** It must not keep the sheet. */
  show(sheet: Sheet, drawn?: () => void): void;
  tell(event: string): void;
  fail(message: string): void;
}

/** It starts from a blob, since a page may not start a worker from another origin. */
export function startDecoder(signal: AbortSignal): Worker {
  const source = URL.createObjectURL(new Blob([WORKER_SOURCE], { type: "text/javascript" }));
  const worker = new Worker(source);
  signal.addEventListener("abort", () => {
    worker.terminate();
    URL.revokeObjectURL(source);
  });
  return worker;
}

export class Playback {
  readonly fps: number;
  frames: number;
  /** More frames are coming, so the last is not the end. */
  growing: boolean;
  time = 0;
  seeking = false;
  waiting = false;
  sound: Sound | undefined;
  readonly #settings: Settings;
  readonly #screen: Screen;
  readonly #worker: Worker;
  #asked = { id: 0, time: Number.NaN, at: 0, open: false };
  #spare: Sheet | undefined;
  #loaded = false;
  #updated = 0;

  constructor(folder: URL, clip: Clip, settings: Settings, screen: Screen, worker: Worker) {
    [this.fps, this.frames, this.growing] = [
      (JSON.parse(clip.header) as Header).fps,
      clip.frames,
      clip.growing ?? false,
    ];
    [this.#settings, this.#screen] = [settings, screen];
    this.#worker = worker;
    this.#worker.onmessage = ({ data }: MessageEvent<Reply>) => this.#receive(data);
    this.#worker.postMessage({ folder: folder.href, clip } satisfies Request);
  }

  get duration(): number {
    return this.frames / this.fps;
  }

  get frame(): number {
    return Math.min(Math.floor(this.time * this.fps + 0.01), this.frames - 1);
  }

  get ended(): boolean {
    return this.time >= this.duration && !this.#settings.loop && !this.growing;
  }

  seek(time: number): void {
    this.time = Math.min(Math.max(time, 0), this.duration);
    this.seeking = true;
    this.sound?.forget();
    if (this.#loaded) this.#screen.tell("seeking");
    this.#ask();
  }

  tick(seconds: number): void {
    const [settings, now] = [this.#settings, performance.now()];
    const waiting = this.#asked.open && (this.waiting || now - this.#asked.at > LATE);
    if (waiting !== this.waiting && !settings.paused) this.#screen.tell(waiting ? "waiting" : "playing");
    this.waiting = waiting;
    const rate = settings.paused || waiting || this.seeking || this.time >= this.duration ? 0 : settings.rate;
    const heard = this.sound?.follow(this.time, rate);
    this.time += rate * Math.min(seconds, LONGEST_TICK);
    if (heard !== undefined) {
      // A sound's own clock moves in steps, and stands still while it starts or buffers.
      const slack = (SLACK * rate) / this.fps;
      this.time += (heard - this.time) * Math.min(1, PULL * seconds);
      this.time = Math.min(Math.max(this.time, heard - slack), heard + slack + seconds * rate);
    }
    if (!settings.paused && !this.seeking && this.time >= this.duration) this.#finish();
    if (rate && now - this.#updated > UPDATES) {
      this.#updated = now;
      this.#screen.tell("timeupdate");
    }
    if (!this.#asked.open && this.#asked.time !== this.time) this.#ask();
  }

  #finish(): void {
    if (this.#settings.loop && !this.growing) {
      this.time %= this.duration;
      return;
    }
    this.time = this.duration;
    if (this.growing) return;
    this.#settings.paused = true;
    for (const event of ["timeupdate", "pause", "ended"]) this.#screen.tell(event);
  }

  #ask(): void {
    const [id, { paused, loop }] = [this.#asked.id + 1, this.#settings];
    this.#asked = { id, time: this.time, at: performance.now(), open: true };
    const moment = { time: this.time * this.fps, playing: !paused && !this.seeking, loop, frames: this.frames };
    this.#worker.postMessage({ id, moment, spare: this.#spare } satisfies Request, buffersOf(this.#spare));
    this.#spare = undefined;
  }

  #receive(reply: Reply): void {
    const latest = reply.id === this.#asked.id;
    if (latest) this.#asked.open = false;
    if ("sheet" in reply) {
      const drawn = () => reply.id === this.#asked.id && this.#arrive();
      this.#screen.show(reply.sheet, (latest && this.seeking) || !this.#loaded ? drawn : undefined);
      this.#spare = reply.sheet;
    } else if (latest) {
      [this.seeking, this.#asked.time] = [false, this.time];
      this.#screen.fail(reply.failure);
    }
  }

  #arrive(): void {
    const events = this.#loaded ? ["timeupdate", "seeked"] : ["loadeddata"];
    [this.seeking, this.#loaded] = [false, true];
    for (const event of events) this.#screen.tell(event);
  }
}
