"""Everything that fitting changes, and one step of it."""

from dataclasses import dataclass, field

import torch
from jaxtyping import Bool, Float
from torch import Tensor

from packuv_ns.core.backdrop import Backdrop
from packuv_ns.core.cloud import Cloud
from splatcore.exposure import Exposure, expose
from splatcore.gaussians import Gaussians
from splatcore.projection import Splats, project
from splatcore.rasterizer import Usage, rasterize
from splatcore.table import RowTable
from splatcore.targets import Target


@dataclass
class Scene:
    cloud: Cloud
    """The Gaussians that may change."""
    exposure: Exposure
    distance: float
    near: float
    frozen: RowTable = field(init=False)
    """The static Gaussians. They are out of the optimizer's reach, so momentum cannot move them either."""
    crowded_out: int = 0
    """How many Gaussians Max-K has removed."""

    def __post_init__(self) -> None:
        self.frozen = self.cloud.table.emptied()

    @property
    def device(self) -> torch.device:
        return self.cloud.table.values.device

    def gaussians(self) -> Gaussians:
        return self.cloud.packing.quantizer.decode(torch.cat([self.frozen["codes"], self.cloud.table["codes"]]))

    def freeze(self, static: Bool[Tensor, "n"]) -> None:
        table = self.cloud.table
        self.frozen, self.cloud.table = table.select(static), table.select(~static)
        self.cloud.table.reset_momentum()
        self.cloud.forget_usage()

    def thaw(self) -> None:
        """Rejoin the static and the dynamic, in the order of their slots, as the file has them."""
        table = self.frozen.extended(self.cloud.table)
        self.cloud.table, self.frozen = table.select(table["slot"].argsort()), table.emptied()

    def settle(self) -> None:
        self.crowded_out += self.cloud.settle(self.frozen["slot"])

    def step(
        self,
        index: int,
        target: Target,
        rates: Float[Tensor, "columns"],
        exposure_rate: float = 0,
        backdrop: Backdrop | None = None,
    ) -> Float[Tensor, ""]:
        """Fit training camera `index`'s photo once, and return the loss."""
        rows, correction = self.cloud.gaussians().rows.requires_grad_(), self.exposure.of(index)
        own = project(Gaussians(rows), target.camera, self.near)
        if backdrop is None:
            picture = rasterize(own, target.camera.lens)
        else:
            picture = rasterize(Splats.join([own, backdrop.splats]), target.camera.lens, region=backdrop.region)
        loss = target.loss(expose(picture.rgb, correction.requires_grad_(exposure_rate > 0)))
        leaves = [rows, own.footprints] + [correction] * (exposure_rate > 0)
        gradient, usage, *by_correction = torch.autograd.grad(loss, leaves)
        self.cloud.learn(gradient, Usage(usage), rates)
        if by_correction:
            self.exposure.learn(index, by_correction[0], exposure_rate)
        return loss.detach()
