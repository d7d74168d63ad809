/** The `<splat-player>` element, which follows `HTMLMediaElement`. docs/publishing.md lists its members. */

import { type Settings, startDecoder } from "./clip/playback.ts";
import { loadManifest, type Viewpoint } from "./manifest.ts";
import { Showing } from "./showing.ts";
import { Controls } from "./ui/controls.ts";
import { Parts } from "./ui/parts.ts";
import { fromFragment, type Link } from "./view/link.ts";

export class SplatPlayer extends HTMLElement {
  static readonly observedAttributes = ["src", "loop", "muted"];
  readonly #settings: Settings = { paused: true, loop: false, rate: 1 };
  #parts = new Parts(this);
  #loading = new AbortController();
  #showing: Showing | undefined;
  /** Where to open, as far as that was said before the scene came. */
  #opening: Link = {};
  #error: Error | null = null;
  #drawn = false;
  #connected = false;
  #volume = 1;

  connectedCallback(): void {
    if (!this.hasAttribute("tabindex")) this.tabIndex = 0;
    this.#connected = true;
    this.load();
  }

  disconnectedCallback(): void {
    this.#connected = false;
    this.load();
  }

  attributeChangedCallback(name: string): void {
    if (name === "src" && this.#connected) this.load();
    if (name === "muted") this.#setVolume();
    this.#settings.loop = this.loop;
  }

  /** The URL of a published folder's `scene.json`, or of the folder. */
  get src(): string {
    return this.hasAttribute("src") ? new URL(this.getAttribute("src")!, document.baseURI).href : "";
  }
  set src(url: string) {
    this.setAttribute("src", url);
  }

  get loop(): boolean {
    return this.hasAttribute("loop");
  }
  set loop(on: boolean) {
    this.toggleAttribute("loop", on);
  }

  get muted(): boolean {
    return this.hasAttribute("muted");
  }
  set muted(on: boolean) {
    this.toggleAttribute("muted", on);
  }

  get volume(): number {
    return this.#volume;
  }
  set volume(volume: number) {
    if (!(volume >= 0 && volume <= 1)) throw new RangeError("The volume must be from 0 to 1.");
    this.#volume = volume;
    this.#setVolume();
  }

  get playbackRate(): number {
    return this.#settings.rate;
  }
  set playbackRate(rate: number) {
    if (!(rate >= 0 && Number.isFinite(rate))) throw new RangeError("The rate must be a number from 0 up.");
    this.#settings.rate = rate;
    this.#tell("ratechange");
  }

  get currentTime(): number {
    return this.#showing?.playback?.time ?? this.#opening.time ?? 0;
  }
  set currentTime(time: number) {
    if (!Number.isFinite(time)) throw new TypeError("The time must be a finite number.");
    this.#go({ time });
  }

  /** In the capture's own world. */
  get view(): Viewpoint | undefined {
    return this.#showing?.pose.viewpoint ?? this.#opening.view;
  }
  set view(view: Viewpoint) {
    this.#go({ view });
  }

  get duration(): number {
    return this.#showing ? (this.#showing.playback?.duration ?? 0) : Number.NaN;
  }

  get paused(): boolean {
    return this.#settings.paused;
  }

  get ended(): boolean {
    return this.#showing?.playback?.ended ?? false;
  }

  get seeking(): boolean {
    return this.#showing?.playback?.seeking ?? false;
  }

  get readyState(): number {
    if (!this.#showing) return HTMLMediaElement.HAVE_NOTHING;
    return this.#busy || this.#error ? HTMLMediaElement.HAVE_METADATA : HTMLMediaElement.HAVE_ENOUGH_DATA;
  }

  get error(): Error | null {
    return this.#error;
  }

  get #busy(): boolean {
    return !this.#drawn || this.seeking || Boolean(this.#showing?.playback?.waiting);
  }

  async play(): Promise<void> {
    if (this.ended) this.currentTime = 0;
    else if (this.#error) this.#retry();
    if (!this.paused) return;
    this.#settings.paused = false;
    this.#tell("play");
    this.#showing?.playback?.tick(0); // Some browsers start a sound only within the click.
  }

  pause(): void {
    if (this.paused) return;
    this.#settings.paused = true;
    this.#tell("pause");
  }

  /** Starts over from `src`. */
  load(): void {
    this.#loading.abort();
    if (this.#showing) this.#settings.paused = true;
    [this.#loading, this.#parts] = [new AbortController(), new Parts(this)];
    [this.#showing, this.#error, this.#drawn] = [undefined, null, false];
    this.#parts.get("retry").onclick = () => this.#retry();
    this.#parts.show("spinner", Boolean(this.src));
    const { signal } = this.#loading;
    if (this.#connected && this.src) this.#open(signal).catch((error: Error) => signal.aborted || this.#fail(error));
  }

  async #open(signal: AbortSignal): Promise<void> {
    const [url, parts] = [new URL(this.src), this.#parts];
    if (!url.pathname.endsWith(".json")) url.pathname = `${url.pathname.replace(/\/$/, "")}/scene.json`;
    const decoder = startDecoder(signal);
    decoder.onerror = () =>
      this.#fail(new Error("The decoder cannot run: this page must allow workers from blob: URLs."));
    const manifest = await loadManifest(url, signal);
    signal.throwIfAborted();
    const poster = parts.get<HTMLImageElement>("poster");
    poster.onload = () => parts.show("poster", !this.#drawn);
    poster.src = new URL(manifest.poster, url).href;
    if (this.hasAttribute("linked")) {
      Object.assign(this.#opening, fromFragment(location.hash));
      addEventListener("hashchange", () => this.#go(fromFragment(location.hash)), { signal });
    }
    const showing = new Showing(url, manifest, {
      element: this,
      parts,
      settings: this.#settings,
      decoder,
      opening: this.#opening.time ?? 0,
      signal,
      tell: (event) => signal.aborted || this.#tell(event),
      warn: (message) => this.#warn(message),
      fail: (message) => signal.aborted || this.#fail(new Error(message)),
    });
    this.#showing = showing;
    const controls = new Controls(this, showing, parts, signal);
    showing.stage.app.on("update", () => {
      controls.refresh();
      parts.show("spinner", !this.#error && (!this.#drawn || Boolean(showing.playback?.waiting)));
    });
    // A link to a moment opens on that moment.
    if (this.hasAttribute("autoplay") && showing.playback && !this.#opening.time) this.play();
    this.#go({ view: this.#opening.view });
    this.#opening = {};
    this.#setVolume();
    for (const event of ["durationchange", "loadedmetadata"]) this.#tell(event);
  }

  #go(link: Link): void {
    const showing = this.#showing;
    if (!showing) Object.assign(this.#opening, link);
    if (showing && link.view) showing.pose.viewpoint = link.view;
    if (showing?.playback && link.time !== undefined) {
      this.#error = null;
      this.#parts.show("trouble", false);
      showing.playback.seek(link.time);
    }
  }

  #retry(): void {
    if (this.#error && this.#showing?.playback) this.#go({ time: this.currentTime });
    else {
      this.#opening = { time: this.currentTime, view: this.view };
      this.load();
    }
  }

  #setVolume(): void {
    Object.assign(this.#showing?.playback?.sound?.element ?? {}, { muted: this.muted, volume: this.#volume });
    this.#showing?.playback?.tick(0);
    this.#tell("volumechange");
  }

  #tell(event: string): void {
    if (event === "loadeddata") {
      this.#drawn = true;
      this.#parts.show("poster", false);
    }
    // Not at once: a listener may remove the element while the engine is drawing.
    queueMicrotask(() => this.dispatchEvent(new Event(event)));
  }

  #warn(message: string): void {
    this.#parts.write("message", message);
    this.#parts.show("trouble", true);
  }

  #fail(error: Error): void {
    this.#error = error;
    this.pause();
    this.#warn(error.message);
    this.#parts.show("spinner", false);
    this.#tell("error");
  }
}
