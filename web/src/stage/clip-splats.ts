/** A clip's Gaussians on the stage. */

import {
  BoundingBox,
  GSplatContainer,
  GSplatFormat,
  PIXELFORMAT_RGB32F,
  PIXELFORMAT_RGBA32U,
  Vec3,
  WORKBUFFER_UPDATE_ALWAYS,
  WORKBUFFER_UPDATE_AUTO,
} from "playcanvas";
import { Layout, type Sheet, TEXEL } from "../clip/sheet.ts";
import { type Header, LOGIT } from "../format/header.ts";
import readRow from "./rows.glsl";
import type { Stage } from "./stage.ts";

/** PlayCanvas's container, which has no view-dependent colour of its own. */
class Container extends GSplatContainer {
  override configureMaterialDefines(defines: Map<string, string>): void {
    defines.set("SH_BANDS", String(this.gsplatData.shBands));
  }
}

export class ClipSplats {
  readonly #stage: Stage;
  readonly #layout: Layout;
  readonly #container: Container;
  /** The rows in use, until the sorter has been told of their new positions. */
  #unsorted: number | undefined;

  constructor(stage: Stage, header: Header) {
    const { low, step, origin, reach } = header.quantizer;
    const layout = new Layout(header);
    const textures = Array.from({ length: layout.textures }, (_, index) => index);
    const table = (numbers: number[]) => `[] = float[](${numbers.map((each) => each.toExponential())});`;
    const readGLSL = `
      const float LOW${table(low)}
      const float STEP${table(step)}
      uvec4 codes(int index) { return ${textures.map((each) => `index == ${each} ? loadCodes${each}() :`).join(" ")} uvec4(0); }
      ${readRow}`;
    const streams = textures.map((each) => ({ name: `codes${each}`, format: PIXELFORMAT_RGBA32U }));
    const device = stage.app.graphicsDevice;
    const format = new GSplatFormat(device, [{ name: "centres", format: PIXELFORMAT_RGB32F }, ...streams], {
      readGLSL,
    });
    const container = new Container(device, layout.rows, format);
    Object.assign(container.gsplatData, { shBands: Math.sqrt((layout.attributes - LOGIT - 1) / 3) - 1 });
    container.aabb = new BoundingBox(new Vec3(origin), new Vec3(reach, reach, reach));
    [this.#stage, this.#layout, this.#container] = [stage, layout, container];
    stage.app.on("framerender", () => this.#sort());
    stage.app.on("postrender", () =>
      Object.assign(stage.scene.gsplat ?? {}, { workBufferUpdate: WORKBUFFER_UPDATE_AUTO }),
    );
  }

  /** `drawn` is called once the picture is there, in its own order. */
  show(sheet: Sheet, drawn?: () => void): void {
    const [container, size] = [this.#container, this.#layout.rows * TEXEL];
    this.#upload("centres", sheet.centres);
    for (let each = 0; each < this.#layout.textures; each++) {
      this.#upload(`codes${each}`, new Uint32Array(sheet.attributes.buffer, each * size, size / 4));
    }
    const scene = this.#stage.scene;
    container.centers.set(sheet.centres);
    this.#unsorted = sheet.used;
    if (drawn) this.#sort(true);
    if (!scene.gsplat) scene.addComponent("gsplat", { resource: container });
    // Until the next picture. The engine forgets a request to update once if a sort lands with it.
    scene.gsplat!.workBufferUpdate = WORKBUFFER_UPDATE_ALWAYS;
    if (drawn) this.#stage.whenDrawn(drawn);
    this.#stage.redraw();
  }

  #upload(name: string, data: Float32Array | Uint32Array): void {
    const texture = this.#container.getTexture(name)!;
    (texture.lock() as typeof data).set(data);
    texture.unlock();
  }

  /** The engine would queue a sort for every frame, however far behind it was. */
  #sort(now = false): void {
    if (!this.#unsorted || !(now || this.#stage.sorted)) return;
    this.#container.update(this.#unsorted);
    this.#unsorted = undefined;
    this.#stage.sorted = false;
  }
}
