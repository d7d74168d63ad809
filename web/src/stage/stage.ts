/** The canvas, and the engine that draws on it. It draws only when something has changed. */

import {
  AppBase,
  AppOptions,
  CameraComponentSystem,
  Color,
  Entity,
  GSplatComponentSystem,
  GSplatHandler,
  TextureHandler,
  WebglGraphicsDevice,
  XrManager,
} from "playcanvas";
import type { Manifest } from "../manifest.ts";
import type { Pose } from "../view/pose.ts";
import type { World } from "../view/world.ts";
import { followConventions } from "./conventions.ts";

const MAX_PIXELS = 2560 * 1440;
const FAR = 1e5;

export class Stage {
  readonly app: AppBase;
  /** Stands at the viewpoint. In a headset, the camera moves about it. */
  readonly rig: Entity;
  readonly camera: Entity;
  /** Holds the Gaussians, in the capture's world. */
  readonly scene: Entity;
  /** Whether the last picture was in the order of the newest positions. */
  sorted = false;
  readonly #sizes: ResizeObserver;

  constructor(canvas: HTMLCanvasElement, manifest: Manifest, world: World) {
    const options = new AppOptions();
    options.graphicsDevice = openDevice(canvas);
    options.componentSystems = [CameraComponentSystem, GSplatComponentSystem];
    options.resourceHandlers = [TextureHandler, GSplatHandler];
    options.xr = XrManager;
    const app = new AppBase(canvas);
    this.app = app;
    app.init(options);
    app.autoRender = false;
    followConventions(app);

    this.rig = new Entity("rig", app);
    this.camera = new Entity("camera", app);
    this.scene = new Entity("scene", app);
    const clipping = { nearClip: world.scale * manifest.near, farClip: FAR };
    this.camera.addComponent("camera", { clearColor: new Color(0, 0, 0), ...clipping });
    this.scene.setLocalRotation(world.rotation);
    this.scene.setLocalPosition(world.toPlayer([0, 0, 0]));
    this.scene.setLocalScale(world.scale, world.scale, world.scale);
    this.rig.addChild(this.camera);
    app.root.addChild(this.rig);
    app.root.addChild(this.scene);

    app.systems.gsplat!.on("frame:request", () => this.redraw());
    app.systems.gsplat!.on("frame:ready", (_camera: unknown, _layer: unknown, ready: boolean) => {
      this.sorted = ready;
    });
    app.graphicsDevice.on("devicerestored", () => this.redraw());
    this.#sizes = new ResizeObserver(() => this.resize());
    this.#sizes.observe(canvas);
    app.start();
  }

  redraw(): void {
    this.app.renderNextFrame = true;
  }

  /** Calls back after the next picture that is in order. */
  whenDrawn(callback: () => void): void {
    const watch = this.app.on("postrender", () => {
      if (!this.sorted) return;
      watch.off();
      callback();
    });
    this.redraw();
  }

  look(pose: Pose): void {
    this.rig.setLocalPosition(pose.position);
    if (this.app.xr!.active) this.rig.setLocalEulerAngles(0, pose.yaw, 0);
    else this.rig.setLocalRotation(pose.rotation);
    this.camera.camera!.fov = pose.fov;
    this.redraw();
  }

  resize(): void {
    const { clientWidth: width, clientHeight: height } = this.app.graphicsDevice.canvas;
    if (!width || !height || this.app.xr!.active) return;
    const density = Math.min(devicePixelRatio, Math.sqrt(MAX_PIXELS / (width * height)));
    this.app.graphicsDevice.setResolution(Math.round(density * width), Math.round(density * height));
    this.camera.camera!.horizontalFov = width < height;
    this.redraw();
  }

  close(): void {
    this.#sizes.disconnect();
    this.app.destroy();
  }
}

function openDevice(canvas: HTMLCanvasElement): WebglGraphicsDevice {
  try {
    return new WebglGraphicsDevice(canvas, { antialias: false, alpha: false, depth: false, stencil: false });
  } catch {
    throw new Error("This browser cannot draw the scene: WebGL 2 is missing or turned off.");
  }
}
