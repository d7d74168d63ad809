/** A moment and a viewpoint as a URL's fragment: `#t=1.5&view=x,y,z,x,y,z,fov`. */

import type { Vector, Viewpoint } from "../manifest.ts";

export interface Link {
  time?: number;
  view?: Viewpoint;
}

export function toFragment({ time, view }: Link): string {
  const short = (number: number) => Number(number.toPrecision(7));
  const parts = [
    time ? `t=${Number(time.toFixed(4))}` : "",
    view ? `view=${[...view.position, ...view.target, view.fov].map(short)}` : "",
  ];
  return `#${parts.filter(Boolean).join("&")}`.replaceAll("+", "");
}

/** Whatever does not make sense is left out. */
export function fromFragment(fragment: string): Link {
  const [fields, link] = [new URLSearchParams(fragment.slice(1)), {} as Link];
  const time = Number.parseFloat(fields.get("t") ?? "");
  if (time >= 0) link.time = time;
  const numbers = (fields.get("view") ?? "").split(",").map(Number.parseFloat);
  const [position, target] = [numbers.slice(0, 3) as Vector, numbers.slice(3, 6) as Vector];
  if (numbers.length === 7 && numbers.every(Number.isFinite) && `${position}` !== `${target}`) {
    link.view = { position, target, fov: numbers[6]! };
  }
  return link;
}
