import { SplatPlayer } from "./player.ts";

if (!customElements.get("splat-player")) customElements.define("splat-player", SplatPlayer);
