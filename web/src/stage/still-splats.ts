/** A still scene on the stage, from a SOG file. */

import { Asset } from "playcanvas";
import { downloadWhole, FileError, nameOf } from "../network.ts";
import type { Stage } from "./stage.ts";

/** Resolves once it has been drawn. */
export async function showStill(stage: Stage, url: URL, signal: AbortSignal): Promise<void> {
  const contents = await (await downloadWhole(url, signal, "no-cache")).arrayBuffer();
  const asset = new Asset(nameOf(url), "gsplat", { url: url.href, filename: nameOf(url), contents });
  await new Promise((resolve, reject) => {
    asset.once("load", resolve);
    asset.once("error", () => reject(new FileError(`${nameOf(url)} is damaged.`)));
    stage.app.assets.add(asset);
    stage.app.assets.load(asset);
  });
  stage.scene.addComponent("gsplat", { asset });
  await new Promise<void>((drawn) => stage.whenDrawn(drawn));
}
