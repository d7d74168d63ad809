/** The control bar and its keys. */

import * as icons from "lucide";
import type { SplatPlayer } from "../player.ts";
import type { Showing } from "../showing.ts";
import { toFragment } from "../view/link.ts";
import type { Parts } from "./parts.ts";

const JUMP = 5; // seconds
/** The keys that stand for buttons. */
const BUTTONS: Record<string, string> = {
  " ": "play",
  k: "play",
  ",": "back",
  ArrowLeft: "back",
  ".": "on",
  ArrowRight: "on",
  o: "loop",
  m: "mute",
  p: "map",
  v: "fly",
  r: "home",
  f: "full",
};

export class Controls {
  readonly #player: SplatPlayer;
  readonly #showing: Showing;
  readonly #parts: Parts;

  constructor(player: SplatPlayer, showing: Showing, parts: Parts, signal: AbortSignal) {
    [this.#player, this.#showing, this.#parts] = [player, showing, parts];
    const { playback, steering, pose, manifest, headset } = showing;
    const actions: Record<string, () => unknown> = {
      play: () => (player.paused ? player.play() : player.pause()),
      back: () => this.#step(-1),
      on: () => this.#step(1),
      loop: () => player.toggleAttribute("loop"),
      mute: () => player.toggleAttribute("muted"),
      map: () => parts.show("plan", !playback && Boolean(parts.get("plan").hidden)),
      fly: () => Object.assign(steering, { flying: !steering.flying }),
      home: () => Object.assign(pose, { viewpoint: manifest.start }),
      share: () => this.#share(),
      headset: () => headset.toggle().catch((error: Error) => showing.warn(`The headset failed: ${error.message}`)),
      full: () => (player.matches(":fullscreen") ? document.exitFullscreen() : player.requestFullscreen()),
    };
    for (const [id, action] of Object.entries(actions)) parts.get(id).onclick = action;
    const [scrubber, speed] = [parts.get<HTMLInputElement>("scrubber"), parts.get<HTMLSelectElement>("speed")];
    scrubber.oninput = () => playback?.seek(scrubber.valueAsNumber / playback.fps);
    speed.oninput = () => Object.assign(player, { playbackRate: Number(speed.value) });
    parts.get("canvas").onpointerdown = () => parts.show("sharing", false);
    player.addEventListener("keydown", (event) => this.#key(event) && event.preventDefault(), { signal });
    parts.get("frame").dataset.kind = playback ? "clip" : "tour";
    parts.show("mute", Boolean(manifest.clip?.sound));
    parts.show("full", document.fullscreenEnabled);
  }

  /** Shows the present state. It touches only what has changed, so it can be called for every picture. */
  refresh(): void {
    const [player, parts, { playback, walker, steering, manifest }] = [this.#player, this.#parts, this.#showing];
    const unit = playback ? "frame" : "place";
    parts.label("play", player.paused ? "Play" : "Pause", player.paused ? icons.Play : icons.Pause);
    parts.label("back", `Previous ${unit}`, icons.StepBack);
    parts.label("on", `Next ${unit}`, icons.StepForward);
    parts.label("loop", "Loop", icons.Repeat, player.loop);
    parts.label("mute", player.muted ? "Unmute" : "Mute", player.muted ? icons.VolumeX : icons.Volume2);
    parts.label("map", "Plan view", icons.Map, !parts.get("plan").hidden);
    parts.label("fly", "Fly, not orbit", icons.Plane, steering.flying);
    parts.label("home", "Opening view", icons.House);
    parts.label("share", "Share", icons.Link, !parts.get("sharing").hidden);
    parts.label("headset", "Headset", icons.RectangleGoggles);
    const full = player.matches(":fullscreen");
    parts.label("full", full ? "Leave full screen" : "Full screen", full ? icons.Minimize : icons.Maximize);
    if (walker) parts.write("status", manifest.tour!.places[walker.place]!.name);
    if (!playback) return;
    parts.write("status", `${clock(playback.time)} / ${clock(playback.duration)}`);
    const [scrubber, speed] = [parts.get<HTMLInputElement>("scrubber"), parts.get<HTMLSelectElement>("speed")];
    if (Number(scrubber.max) !== playback.frames - 1) scrubber.max = String(playback.frames - 1);
    if (scrubber.valueAsNumber !== playback.frame) scrubber.valueAsNumber = playback.frame;
    if (Number(speed.value) !== player.playbackRate) speed.value = String(player.playbackRate);
  }

  #step(by: number): void {
    const { playback, walker } = this.#showing;
    walker?.walkTo(walker.place + by);
    if (!playback) return;
    this.#player.pause();
    playback.seek(Math.min(playback.frame + by, playback.frames - 1) / playback.fps);
  }

  /** Returns whether the key was ours. */
  #key(event: KeyboardEvent): boolean {
    const [player, { walker, pose }, focus] = [this.#player, this.#showing, event.composedPath()[0] as HTMLElement];
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    if (key === "Escape") this.#parts.show("sharing", false);
    const taken = focus.matches(key === " " ? "button:focus-visible, select, .card input" : ".card input");
    if (taken || event.ctrlKey || event.metaKey || event.altKey) return false;
    const times: Record<string, number> = {
      j: player.currentTime - JUMP,
      l: player.currentTime + JUMP,
      Home: 0,
      End: player.duration,
    };
    const speeds = [...this.#parts.get<HTMLSelectElement>("speed").options].map((option) => Number(option.value));
    const rate = player.playbackRate;
    if (key in BUTTONS) this.#parts.get(BUTTONS[key]!).click();
    else if (key in times && !walker) player.currentTime = times[key]!;
    else if (key === "<") player.playbackRate = speeds.findLast((speed) => speed < rate) ?? rate;
    else if (key === ">") player.playbackRate = speeds.find((speed) => speed > rate) ?? rate;
    else if (key === "ArrowUp" && walker) walker.walkTowards(pose.forward);
    else if (key === "ArrowDown" && walker) walker.walkTowards(pose.forward.mulScalar(-1));
    else return false;
    return true;
  }

  #share(): void {
    const [parts, showing, opening] = [this.#parts, this.#showing, Boolean(this.#parts.get("sharing").hidden)];
    parts.show("sharing", opening);
    if (!opening) return;
    const page = this.#player.hasAttribute("linked") ? location.href : new URL("index.html", showing.url);
    const link = new URL(toFragment({ time: this.#player.currentTime, view: showing.pose.viewpoint }), page).href;
    const frame = Object.assign(document.createElement("iframe"), { src: link, title: showing.manifest.title });
    frame.allow = "fullscreen; xr-spatial-tracking";
    frame.style.cssText = "width: 100%; aspect-ratio: 16 / 9; border: 0";
    for (const [id, text] of Object.entries({ link, snippet: frame.outerHTML })) {
      const field = parts.get<HTMLInputElement>(id);
      field.value = text;
      field.onfocus = () => field.select();
    }
    parts.get("link").focus();
  }
}

function clock(seconds: number): string {
  const hundredths = Math.round(100 * seconds);
  return `${Math.floor(hundredths / 6000)}:${((hundredths % 6000) / 100).toFixed(2).padStart(5, "0")}`;
}
