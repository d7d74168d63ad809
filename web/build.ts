/** Bundles the player as one classic script, so that any page can load it from any origin: `node build.ts FILE`. */

import { readFile } from "node:fs/promises";
import { type BuildOptions, build, type Plugin } from "esbuild";

/** The player draws with WebGL, and these are a fifth of the engine. */
const withoutWebGpuShaders: Plugin = {
  name: "without-webgpu-shaders",
  setup: ({ onLoad }) =>
    onLoad({ filter: /shader-chunks-wgsl\.js$/ }, () => ({ contents: "export const shaderChunksWGSL = {}" })),
};
const shared: BuildOptions = { bundle: true, minify: true, absWorkingDir: import.meta.dirname, logLevel: "warning" };
const worker = await build({ ...shared, entryPoints: ["src/clip/worker.ts"], write: false });
const licences = await Promise.all(
  ["playcanvas", "lucide"].map((name) => readFile(new URL(`node_modules/${name}/LICENSE`, import.meta.url), "utf8")),
);
await build({
  ...shared,
  plugins: [withoutWebGpuShaders],
  entryPoints: ["src/index.ts"],
  outfile: process.argv[2]!,
  define: { WORKER_SOURCE: JSON.stringify(worker.outputFiles![0]!.text) },
  loader: { ".css": "text", ".html": "text", ".glsl": "text" },
  external: ["node:worker_threads"],
  banner: {
    js: `/*! splat-player, under Apache-2.0. It holds crc-32 (SheetJS, Apache-2.0), PlayCanvas and Lucide:\n\n${licences.join("\n")}*/`,
  },
});
