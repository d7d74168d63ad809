/** One loaded scene: its stage, its viewpoint, and its clip or tour. */

import { Playback, type Screen, type Settings } from "./clip/playback.ts";
import { Sound } from "./clip/sound.ts";
import { type Clip, loadManifest, type Manifest } from "./manifest.ts";
import { ClipSplats } from "./stage/clip-splats.ts";
import { Headset } from "./stage/headset.ts";
import { Stage } from "./stage/stage.ts";
import { showStill } from "./stage/still-splats.ts";
import type { Parts } from "./ui/parts.ts";
import { Walker } from "./ui/tour.ts";
import { Pose } from "./view/pose.ts";
import { Steering } from "./view/steering.ts";
import { World } from "./view/world.ts";

const POLL = 2000; // milliseconds between looks at a clip that is still being fitted
const LONGEST_STEP = 0.25; // seconds of held keys that one picture may stand for

/** What a scene needs of the element that it is in. */
export interface Host {
  element: HTMLElement;
  parts: Parts;
  settings: Settings;
  decoder: Worker;
  /** The time to open at. */
  opening: number;
  signal: AbortSignal;
  tell(event: string): void;
  /** Shows a message. After `fail`, play has stopped. */
  warn(message: string): void;
  fail(message: string): void;
}

export class Showing {
  readonly url: URL;
  readonly manifest: Manifest;
  readonly pose: Pose;
  readonly stage: Stage;
  readonly steering: Steering;
  readonly headset: Headset;
  readonly playback: Playback | undefined;
  readonly walker: Walker | undefined;
  readonly warn: Host["warn"];
  readonly #splats: ClipSplats | undefined;
  #ticked = performance.now();

  constructor(url: URL, manifest: Manifest, host: Host) {
    const [{ parts, signal }, world] = [host, new World(manifest)];
    const canvas = parts.get<HTMLCanvasElement>("canvas");
    [this.url, this.manifest, this.warn] = [url, manifest, host.warn];
    // The first frame comes in while the engine starts.
    if (manifest.clip) this.playback = this.#openClip(manifest.clip, host);
    this.pose = new Pose(world, manifest.start);
    this.stage = new Stage(canvas, manifest, world);
    signal.addEventListener("abort", () => this.stage.close());
    this.steering = new Steering(this.pose, canvas, host.element, signal);
    this.headset = new Headset(
      this.stage,
      this.pose,
      (there) => parts.show("headset", there),
      (direction) => (this.walker ? this.walker.walkTowards(direction) : parts.get("play").click()),
    );
    if (manifest.clip) this.#splats = new ClipSplats(this.stage, JSON.parse(manifest.clip.header));
    if (manifest.tour) {
      this.walker = new Walker(manifest.tour, url, world, this.pose, this.stage, parts);
      this.steering.flying = true;
      this.stage.scene.setLocalPosition(world.toPlayer(manifest.tour.origin));
      showStill(this.stage, new URL(manifest.tour.splats, url), signal).then(
        () => host.tell("loadeddata"),
        (error: Error) => host.fail(error.message),
      );
    }
    this.stage.app.on("update", () => this.#tick());
  }

  #openClip(clip: Clip, host: Host): Playback {
    const screen: Screen = {
      show: (sheet, drawn) => this.#splats?.show(sheet, drawn),
      tell: host.tell,
      fail: host.fail,
    };
    const playback = new Playback(this.url, clip, host.settings, screen, host.decoder);
    playback.seek(host.opening);
    if (clip.sound) {
      const mute = () => host.element.toggleAttribute("muted", true);
      const sound = new Sound(new URL(clip.sound, this.url), host.signal, mute, (error) => host.warn(error.message));
      playback.sound = sound;
      // A hidden page gets no pictures, and its sound would run on alone.
      document.addEventListener("visibilitychange", () => sound.follow(playback.time, 0), { signal: host.signal });
    }
    this.#watchGrowth(playback, host).catch(() => Object.assign(playback, { growing: false }));
    return playback;
  }

  async #watchGrowth(playback: Playback, { signal, tell }: Host): Promise<void> {
    while (playback.growing) {
      await new Promise((resume) => setTimeout(resume, POLL));
      const { frames, growing = false } = (await loadManifest(this.url, signal)).clip!;
      const longer = frames > playback.frames;
      Object.assign(playback, { frames, growing });
      if (longer) tell("durationchange");
    }
  }

  /** The engine's own clock would slow down with the drawing. */
  #tick(): void {
    const now = performance.now();
    const seconds = (now - this.#ticked) / 1000;
    this.#ticked = now;
    this.playback?.tick(seconds);
    this.walker?.tick(seconds);
    this.steering.steer(Math.min(seconds, LONGEST_STEP));
    this.headset.steer(Math.min(seconds, LONGEST_STEP));
    if (this.pose.moved) this.stage.look(this.pose);
    this.pose.moved = false;
  }
}
