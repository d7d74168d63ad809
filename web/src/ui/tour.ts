/** A tour: places to walk between, as rings on the floor and as dots on a plan. */

import { math, Vec3 } from "playcanvas";
import type { Tour } from "../manifest.ts";
import type { Stage } from "../stage/stage.ts";
import type { Pose } from "../view/pose.ts";
import { DISTANCE, type World } from "../view/world.ts";
import type { Parts } from "./parts.ts";

const WALK = 0.9; // seconds from place to place
const RINGS = 8;
const STEEPEST = 0.35; // A near ring floats, since on the floor it would be below the picture.
const APART = 60; // pixels between rings
const HERE = 0.03 * DISTANCE; // from a place still counts as standing there

export class Walker {
  readonly #tour: Tour;
  readonly #pose: Pose;
  readonly #stage: Stage;
  readonly #parts: Parts;
  readonly #places: Vec3[];
  readonly #rings: HTMLButtonElement[];
  readonly #height: number;
  readonly #plan: { centre: Vec3; side: number };
  #walk: { from: Vec3; to: number; done: number } | undefined;

  constructor(tour: Tour, folder: URL, world: World, pose: Pose, stage: Stage, parts: Parts) {
    [this.#tour, this.#pose, this.#stage, this.#parts] = [tour, pose, stage, parts];
    this.#places = tour.places.map(({ position }) => world.toPlayer(position));
    this.#height = world.scale * tour.height;
    this.#plan = { centre: world.toPlayer(tour.plan.centre), side: world.scale * tour.plan.side };
    this.#rings = tour.places.map((_, index) => this.#button(index));
    const dots = this.#places.map((place, index) => this.#onPlan(this.#button(index), place));
    parts.get("dots").append(...dots);
    parts.get<HTMLImageElement>("floor").src = new URL(tour.plan.picture, folder).href;
    parts.show("plan", true);
    stage.app.on("postrender", () => this.#draw());
  }

  /** The place that is being walked to, or else the nearest. */
  get place(): number {
    const distances = this.#places.map((place) => place.distance(this.#pose.position));
    return this.#walk?.to ?? distances.indexOf(Math.min(...distances));
  }

  walkTo(index: number): void {
    const count = this.#places.length;
    const done = matchMedia("(prefers-reduced-motion)").matches || this.#stage.app.xr!.active ? 1 : 0;
    this.#walk = { from: this.#pose.position.clone(), to: (index + count) % count, done };
  }

  /** Walks to the place in sight that lies most nearly this way. */
  walkTowards(direction: Vec3): void {
    const options = this.#inSight();
    const bearings = options.map((index) => this.#way(index).normalize().dot(direction));
    if (Math.max(...bearings) > 0) this.walkTo(options[bearings.indexOf(Math.max(...bearings))]!);
  }

  tick(seconds: number): void {
    const walk = this.#walk;
    if (!walk) return;
    walk.done = Math.min(1, walk.done + seconds / WALK);
    const reached = new Vec3().lerp(walk.from, this.#places[walk.to]!, math.smoothstep(0, 1, walk.done));
    this.#pose.shift(reached.sub(this.#pose.position));
    if (walk.done === 1) this.#walk = undefined;
  }

  #way(index: number): Vec3 {
    return this.#places[index]!.clone().sub(this.#pose.position);
  }

  #inSight(): number[] {
    const here = this.place;
    return [here, ...this.#tour.places[here]!.neighbours].filter((index) => this.#way(index).length() > HERE);
  }

  #button(index: number): HTMLButtonElement {
    const button = document.createElement("button");
    button.title = button.ariaLabel = this.#tour.places[index]!.name;
    button.onclick = () => this.walkTo(index);
    return button;
  }

  #onPlan<T extends HTMLElement>(mark: T, point: Vec3): T {
    const { centre, side } = this.#plan;
    mark.style.left = `${math.clamp(50 + (100 * (point.x - centre.x)) / side, 0, 100)}%`;
    mark.style.top = `${math.clamp(50 + (100 * (point.z - centre.z)) / side, 0, 100)}%`;
    return mark;
  }

  #draw(): void {
    const [pose, markers, spots] = [this.#pose, this.#parts.get("markers"), [] as Vec3[]];
    const { clientWidth: width, clientHeight: height } = markers;
    const focal = Math.min(width, height) / 2 / Math.tan((pose.fov * math.DEG_TO_RAD) / 2);
    const toView = pose.rotation.clone().invert();
    const shown = this.#inSight().filter((index) => {
      const way = this.#way(index);
      way.y -= Math.min(this.#height, STEEPEST * way.length());
      const { x, y, z } = toView.transformVector(way);
      const spot = new Vec3(width / 2 - (focal * x) / z, height / 2 + (focal * y) / z, 0);
      const inside = z < 0 && spot.x > 0 && spot.x < width && spot.y > 0 && spot.y < height;
      if (!inside || spots.length === RINGS || spots.some((other) => other.distance(spot) < APART)) return false;
      Object.assign(this.#rings[index]!.style, { left: `${spot.x}px`, top: `${spot.y}px` });
      return spots.push(spot);
    });
    // A ring that stays is left in the tree, so that it keeps the focus, and a press on it still becomes a click.
    const rings = shown.map((index) => this.#rings[index]!);
    for (const ring of [...markers.children]) if (!rings.includes(ring as HTMLButtonElement)) ring.remove();
    markers.append(...rings.filter((ring) => !ring.isConnected));
    this.#onPlan(this.#parts.get("viewer"), pose.position).style.rotate = `${-pose.yaw}deg`;
  }
}
