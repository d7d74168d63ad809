/** Makes PlayCanvas draw Gaussians as they were fitted: see "Drawing" in docs/format.md. */

import { type AppBase, GSPLATDATA_LARGE, SHADERLANGUAGE_GLSL, ShaderChunks } from "playcanvas";

/** A piece of the engine's shaders, a line in it, and what to put there. */
const CORRECTIONS = [
  // Leave out what is nearer than the near plane.
  ["gsplatCenterVS", "centerView.z > 0.0", "centerView.z > -camera_params.z"],
  // Linearize no further than 0.15 picture sizes outside the picture, or what is beside the camera veils it.
  [
    "gsplatCornerVS",
    "vec2 J2 = -J1 / vp.z * vp.xy;",
    "vec2 edge = 1.3 / abs(vec2(center.projMat00, center.projMat11)); vec2 J2 = -J1 * clamp(vp.xy / vp.z, -edge, edge);",
  ],
  // A near wall is made of Gaussians that are larger than the picture.
  ["gsplatCornerVS", "min(1024.0, min(viewport_size.x, viewport_size.y))", "1e5"],
  // Keep the Gaussian's own falloff, out to an alpha of 1/255. The engine lowers it, so that it ends at 2.8 σ.
  ["gsplatPS", "(exp(x * -4.0) - EXP4) * INV_EXP4", "exp(x * -4.0)"],
  ["gsplatPS", "A > 1.0", "A > 1.4"],
  ["gsplatCommonVS", "float clip = min(1.0,", "float clip = min(1.2,"],
] as const;

export function followConventions(app: AppBase): void {
  const chunks = ShaderChunks.get(app.graphicsDevice, SHADERLANGUAGE_GLSL);
  for (const [name, line, replacement] of CORRECTIONS) {
    const code = chunks.get(name);
    if (!code?.includes(line)) throw new Error(`PlayCanvas's ${name} has changed.`);
    chunks.set(name, code.replace(line, replacement));
  }
  const settings = app.scene.gsplat;
  settings.dataFormat = GSPLATDATA_LARGE;
  settings.minPixelSize = 0;
  settings.colorUpdateAngle = 0;
}
