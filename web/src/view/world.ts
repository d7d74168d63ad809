/** The player's world: x right, y up and z back, about the opening view's target, in roughly metres. */

import { Mat4, Quat, Vec3 } from "playcanvas";
import type { Manifest, Vector } from "../manifest.ts";

/** The scene's distance there. */
export const DISTANCE = 3;

export class World {
  readonly scale: number;
  readonly rotation: Quat;
  readonly #centre: Vec3;

  constructor({ axes: [right, ahead, up], distance, start }: Pick<Manifest, "axes" | "distance" | "start">) {
    const toCapture = new Mat4().set([...right, 0, ...up, 0, ...ahead.map((part) => -part), 0, 0, 0, 0, 1]);
    this.rotation = new Quat().setFromMat4(toCapture).invert();
    this.scale = DISTANCE / distance;
    this.#centre = new Vec3(start.target);
  }

  toPlayer(point: Vector): Vec3 {
    return this.rotation.transformVector(new Vec3(point).sub(this.#centre)).mulScalar(this.scale);
  }

  toCapture(point: Vec3): Vector {
    const { x, y, z } = this.rotation.clone().invert().transformVector(point).divScalar(this.scale).add(this.#centre);
    return [x, y, z];
  }
}
