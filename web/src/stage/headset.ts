/** WebXR: the scene around a headset, at about the size of life. */

import { Vec3, XRSPACE_LOCAL, XRTYPE_VR } from "playcanvas";
import type { Pose } from "../view/pose.ts";
import type { Stage } from "./stage.ts";

const WALK = 1.2; // metres a second
const TURN = 30; // degrees for each flick of a stick
const [AT_REST, FLICK] = [0.15, 0.7]; // of a stick's travel

export class Headset {
  readonly #stage: Stage;
  readonly #pose: Pose;
  #turning = false;

  /** `offered` is told whether there is a headset. `select` gets the direction in which its trigger points. */
  constructor(stage: Stage, pose: Pose, offered: (there: boolean) => void, select: (direction: Vec3) => void) {
    [this.#stage, this.#pose] = [stage, pose];
    const xr = stage.app.xr!;
    offered(xr.isAvailable(XRTYPE_VR));
    xr.on(`available:${XRTYPE_VR}`, offered);
    xr.input.on("select", (source) => select(source.getDirection()));
    xr.on("start", () => this.#switch(true));
    xr.on("end", () => this.#switch(false));
  }

  toggle(): Promise<void> {
    const xr = this.#stage.app.xr!;
    return new Promise((resolve, reject) => {
      const callback = (error: Error | null) => (error ? reject(error) : resolve());
      if (xr.active) xr.end(callback);
      else xr.start(this.#stage.camera.camera!, XRTYPE_VR, XRSPACE_LOCAL, { callback });
    });
  }

  /** The left stick walks, and the right one turns in steps. */
  steer(seconds: number): void {
    const [pose, camera] = [this.#pose, this.#stage.camera];
    for (const source of this.#stage.app.xr!.input.inputSources) {
      const [x = 0, y = 0] = source.gamepad?.axes.slice(2) ?? [];
      if (source.handedness === "right") {
        if (Math.abs(x) > FLICK && !this.#turning) pose.turn(-TURN * Math.sign(x), 0);
        this.#turning = Math.abs(x) > (this.#turning ? AT_REST : FLICK);
      } else if (Math.hypot(x, y) > AT_REST) {
        const way = camera.getRotation().transformVector(new Vec3(x, 0, y));
        pose.shift(way.set(way.x, 0, way.z).mulScalar(WALK * seconds));
      }
    }
  }

  #switch(wearing: boolean): void {
    const stage = this.#stage;
    stage.app.autoRender = wearing;
    stage.camera.setLocalPosition(Vec3.ZERO);
    stage.camera.setLocalEulerAngles(Vec3.ZERO);
    stage.look(this.#pose);
    // The engine says that a session has ended before it has let go of it.
    setTimeout(() => stage.resize());
    this.#pose.moved = true;
  }
}
