/** Where the viewer stands and looks, in the player's world. */

import { Mat4, math, Quat, Vec3 } from "playcanvas";
import type { Viewpoint } from "../manifest.ts";
import { DISTANCE, type World } from "./world.ts";

const MAX_PITCH = 89; // degrees
const [NEAREST, FURTHEST] = [0.02 * DISTANCE, 50 * DISTANCE];
const [NARROWEST, WIDEST] = [10, 120]; // degrees

export class Pose {
  readonly position = new Vec3();
  readonly rotation = new Quat();
  /** To the point that is looked at, and orbited. */
  distance = DISTANCE;
  fov = 60;
  /** Set by every change, and cleared by whoever draws. */
  moved = true;
  readonly #world: World;

  constructor(world: World, start: Viewpoint) {
    this.#world = world;
    this.viewpoint = start;
  }

  get forward(): Vec3 {
    return this.rotation.transformVector(Vec3.FORWARD);
  }

  get target(): Vec3 {
    return this.forward.mulScalar(this.distance).add(this.position);
  }

  /** Degrees to the left of ahead. */
  get yaw(): number {
    const { x, z } = this.forward;
    return Math.atan2(-x, -z) * math.RAD_TO_DEG;
  }

  get viewpoint(): Viewpoint {
    const world = this.#world;
    return { position: world.toCapture(this.position), target: world.toCapture(this.target), fov: this.fov };
  }

  set viewpoint({ position, target, fov, up }: Viewpoint) {
    const [eye, seen] = [this.#world.toPlayer(position), this.#world.toPlayer(target)];
    const above = up ? this.#world.rotation.transformVector(new Vec3(up)) : Vec3.UP;
    const plumb = new Vec3().cross(above, new Vec3().sub2(seen, eye).normalize()).length() < 1e-6;
    this.rotation.setFromMat4(new Mat4().setLookAt(eye, seen, plumb ? Vec3.FORWARD : above));
    this.position.copy(eye);
    [this.distance, this.fov, this.moved] = [eye.distance(seen), math.clamp(fov, 1, 179), true];
  }

  /** Looks so many degrees further left and up, with a level horizon. */
  turn(left: number, up: number): void {
    const pitch = Math.asin(math.clamp(this.forward.y, -1, 1)) * math.RAD_TO_DEG;
    this.rotation.setFromEulerAngles(math.clamp(pitch + up, -MAX_PITCH, MAX_PITCH), this.yaw + left, 0);
    this.moved = true;
  }

  orbit(left: number, up: number): void {
    this.#aboutTarget(() => this.turn(left, up));
  }

  /** Comes this many times nearer to the target. */
  approach(factor: number): void {
    this.#aboutTarget(() => {
      this.distance = math.clamp(this.distance / factor, NEAREST, FURTHEST);
    });
  }

  zoom(factor: number): void {
    [this.fov, this.moved] = [math.clamp(this.fov / factor, NARROWEST, WIDEST), true];
  }

  shift(way: Vec3): void {
    this.position.add(way);
    this.moved = true;
  }

  /** Moves along the view's own axes. */
  slide(right: number, up: number, ahead: number): void {
    this.shift(this.rotation.transformVector(new Vec3(right, up, -ahead)));
  }

  #aboutTarget(change: () => void): void {
    const target = this.target;
    change();
    this.shift(target.sub(this.target));
  }
}
