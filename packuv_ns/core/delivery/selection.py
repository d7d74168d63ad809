"""The `--only` and `--crop` options: which of each frame's Gaussians are wanted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from packuv_ns.core.delivery.opening import ring_around
from packuv_ns.core.delivery.performers import SMALLEST_BODY, TRAVEL, performers
from packuv_ns.core.format.texels import Texels
from packuv_ns.core.scene_file import SceneFile
from packuv_ns.core.time.passage import Passage
from splatcore.cameras.camera import Camera
from splatcore.errors import InputError
from splatcore.io.crop import Box
from splatcore.render.gaussians import Gaussians
from splatcore.render.support import supported

Part = Literal["performers", "background"]
CONTEXT = 60  # frames either side of those chosen, in which motion also counts
PATIENCE = 3  # frames in a row that must say otherwise before a Gaussian is let in or put out, lest it flicker


@dataclass(frozen=True)
class Selection:
    scene: SceneFile
    cameras: Sequence[Camera]
    """Those of the fit. With none, a ring of cameras about the subject stands in."""
    only: Part | None = None
    box: Box | None = None
    tidy: bool = True
    """Whether what is in the box must also be supported."""

    def frames(self, chosen: range) -> Iterator[Texels]:
        """Return what is kept of each chosen frame. If that is plainly nothing, it is refused at once."""
        scene, box = self.scene, self.box
        if box and not any(box.holds(scene[index].means).any() for index in chosen):
            raise box.empty(scene[chosen[0]].means)
        if not (self.only or box):
            return map(scene[chosen.start : chosen.stop : chosen.step].texels, range(len(chosen)))
        margin = CONTEXT if self.only else 0
        span = range(max(0, chosen[0] - margin), min(len(scene), chosen[-1] + 1 + margin))
        travel = self._travel(span) if self.only else None
        if self.only == "performers" and travel is not None and (travel > TRAVEL).sum() < SMALLEST_BODY:
            raise InputError(
                f"Nothing moves in {scene.path}, so it has no performers. --crop cuts out a still subject."
            )
        return self._kept(chosen, range(span.start, chosen[-1] + 1), travel)

    def _followed(self, frames: range) -> Iterator[tuple[Texels, Gaussians, Int[Tensor, "n"], int]]:
        """Yield each frame with a number for each Gaussian that it keeps for life, and how many there have been."""
        before, numbers, count = Texels.empty(self.scene.texels(frames[0]).codes.shape[1]), torch.arange(0), 0
        for texels in map(self.scene.texels, frames):
            passage, earlier = Passage(self.scene.packing, before, texels), numbers
            before, numbers = texels, torch.empty(len(texels), dtype=torch.long)
            numbers[passage.rows] = earlier[passage.old]
            numbers[passage.starting] = torch.arange(count, count := count + len(passage.starting))
            yield texels, passage.after, numbers, count

    def _travel(self, frames: range) -> Float[Tensor, "numbers"]:
        """Return how far each Gaussian ever gets from where it began, in scene distances."""
        starts, travel, known = torch.empty(0, 3), torch.empty(0), 0
        for _, gaussians, numbers, count in self._followed(frames):
            starts, travel, new = _with_room(starts, count), _with_room(travel, count), numbers >= known
            starts[numbers[new]], known = gaussians.means[new], count
            travel[numbers] = travel[numbers].maximum((gaussians.means - starts[numbers]).norm(dim=1))
        return travel / self.scene.packing.quantizer.distance

    def _kept(self, chosen: range, frames: range, travel: Float[Tensor, "numbers"] | None) -> Iterator[Texels]:
        # For each Gaussian, 0 until it is first judged. Then the sign says if it is in, and the size how firmly.
        standing = torch.empty(0, dtype=torch.int8)
        for index, (texels, gaussians, numbers, count) in zip(frames, self._followed(frames), strict=True):
            if index not in chosen:
                continue
            inside = self.box.holds(gaussians.means) if self.box else torch.ones(len(texels), dtype=torch.bool)
            verdict = torch.where(self._wanted(gaussians, inside, None if travel is None else travel[numbers]), 1, -1)
            standing = _with_room(standing, count)
            wavering = standing[numbers] * verdict < -1
            standing[numbers] = (inside * torch.where(wavering, standing[numbers] + verdict, PATIENCE * verdict)).char()
            rows = np.flatnonzero(standing[numbers] > 0)
            sources = None if texels.sources is None or chosen.step > 1 else texels.sources[rows]
            yield Texels(texels.slots[rows], texels.codes[rows], sources)

    def _wanted(
        self, gaussians: Gaussians, inside: Bool[Tensor, "n"], travel: Float[Tensor, "n"] | None
    ) -> Bool[Tensor, "n"]:
        scene, wanted = self.scene, inside.clone()
        if travel is not None:
            cameras = self.cameras or ring_around(scene, gaussians.means[travel > TRAVEL])
            wanted &= performers(gaussians, travel, cameras, scene.near) == (self.only == "performers")
        if self.box and self.tidy:
            part = gaussians[wanted]
            wanted[wanted.clone()] = supported(
                part, part.means, self.cameras or ring_around(scene, part.means), scene.near
            )
        return wanted


def _with_room(table: Tensor, rows: int) -> Tensor:
    """Return the table with at least so many rows, the new ones zero."""
    return table if len(table) >= rows else torch.cat([table, table.new_zeros(2 * rows - len(table), *table.shape[1:])])
