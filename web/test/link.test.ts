import assert from "node:assert/strict";
import { test } from "node:test";
import { fromFragment, type Link, toFragment } from "../src/view/link.ts";

test("a link survives the trip through a URL", () => {
  const link: Link = { time: 61.25, view: { position: [-1.5, 2e21, 3e-9], target: [0, 0.125, -7], fov: 48 } };
  assert.deepEqual(fromFragment(new URL(toFragment(link), "https://example.org/a/").hash), link);
});

test("what makes no sense in a link is left out", () => {
  for (const fragment of ["", "#", "#section", "#t=-1", "#t=x&view=1,2,3", "#view=1,1,1,1,1,1,50", "#view=,,,,,,"]) {
    assert.deepEqual(fromFragment(fragment), {}, fragment);
  }
  assert.deepEqual(fromFragment("#t=2s&view=0,0,0,NaN,0,1,50"), { time: 2 });
});
