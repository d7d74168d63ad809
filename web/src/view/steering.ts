/** Orbiting and flying, by mouse, touch and keys. */

import { math, Vec3 } from "playcanvas";
import type { Pose } from "./pose.ts";
import { DISTANCE } from "./world.ts";

const ORBIT = 180; // degrees for a drag across the picture's shorter side
const WHEEL = 0.0015; // of the distance, for each pixel
const LINE = 30; // pixels
const [SPEED, HURRY] = [0.4 * DISTANCE, 3]; // a second; times that with Shift
/** By their places on the keyboard: right, up and ahead. */
const KEYS: Record<string, [number, number, number]> = {
  KeyW: [0, 0, 1],
  KeyS: [0, 0, -1],
  KeyA: [-1, 0, 0],
  KeyD: [1, 0, 0],
  KeyE: [0, 1, 0],
  KeyQ: [0, -1, 0],
};

export class Steering {
  /** Whether a drag looks about, rather than circles the target. */
  flying = false;
  readonly #pose: Pose;
  readonly #surface: HTMLElement;
  readonly #pointers = new Map<number, { x: number; y: number }>();
  readonly #keys = new Set<string>();
  #hurrying = false;

  /** Pointers count on `surface`, and keys while the focus is within `host`. */
  constructor(pose: Pose, surface: HTMLElement, host: HTMLElement, signal: AbortSignal) {
    [this.#pose, this.#surface] = [pose, surface];
    const options = { signal, passive: false };
    const press = (event: PointerEvent) => {
      surface.setPointerCapture(event.pointerId);
      this.#pointers.set(event.pointerId, { x: event.clientX, y: event.clientY });
    };
    surface.addEventListener("pointerdown", press, options);
    surface.addEventListener("pointermove", (event) => this.#drag(event), options);
    surface.addEventListener("lostpointercapture", (event) => this.#pointers.delete(event.pointerId), options);
    surface.addEventListener("contextmenu", (event) => event.preventDefault(), options);
    surface.addEventListener("wheel", (event) => this.#roll(event), options);
    host.addEventListener("keydown", (event) => this.#key(event), options);
    host.addEventListener("keyup", (event) => this.#key(event), options);
    host.addEventListener("focusout", () => this.#keys.clear(), options);
  }

  /** Moves as the held keys say. */
  steer(seconds: number): void {
    const length = seconds * SPEED * (this.#hurrying ? HURRY : 1);
    for (const key of this.#keys) {
      const [right, up, ahead] = KEYS[key]!;
      this.#pose.slide(right * length, 0, ahead * length);
      this.#pose.shift(new Vec3(0, up * length, 0));
    }
  }

  #key(event: KeyboardEvent): void {
    this.#hurrying = event.shiftKey;
    if (event.type === "keyup") this.#keys.delete(event.code);
    else if (event.code in KEYS && !(event.ctrlKey || event.metaKey || event.altKey)) this.#keys.add(event.code);
  }

  #drag(event: PointerEvent): void {
    const [pose, last] = [this.#pose, this.#pointers.get(event.pointerId)];
    if (!last) return;
    const now = { x: event.clientX, y: event.clientY };
    const other = this.#pointers.values().find((each) => each !== last);
    this.#pointers.set(event.pointerId, now);
    const side = Math.min(this.#surface.clientWidth, this.#surface.clientHeight);
    const [right, down] = [(now.x - last.x) / side, (now.y - last.y) / side];
    if (other || event.buttons > 1 || event.shiftKey) {
      const reach = (2 * pose.distance * Math.tan((pose.fov * math.DEG_TO_RAD) / 2)) / this.#pointers.size;
      pose.slide(-right * reach, down * reach, 0);
      const span = (from: typeof now) => (other ? Math.hypot(from.x - other.x, from.y - other.y) + 1 : 1);
      this.#advance(span(now) / span(last));
    } else if (this.flying) pose.turn(right * pose.fov, down * pose.fov);
    else pose.orbit(-right * ORBIT, -down * ORBIT);
  }

  #roll(event: WheelEvent): void {
    event.preventDefault();
    const factor = Math.exp(-WHEEL * event.deltaY * (event.deltaMode ? LINE : 1));
    if (event.altKey) this.#pose.zoom(factor);
    else this.#advance(factor);
  }

  #advance(factor: number): void {
    if (this.flying) this.#pose.slide(0, 0, (DISTANCE / 2) * Math.log(factor));
    else this.#pose.approach(factor);
  }
}
