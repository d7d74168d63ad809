"""Everything that fitting changes, and one step of it."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import torch
from jaxtyping import Bool, Float
from torch import Tensor

from packuv_ns.core.atlas import Packing
from packuv_ns.core.backdrop import Backdrop
from packuv_ns.core.clip import Clip
from packuv_ns.core.cloud import MIN_PRESENCE, Cloud
from packuv_ns.core.depth import depth_loss
from packuv_ns.core.plan import Plan
from packuv_ns.core.quantizer import Quantizer
from packuv_ns.core.regularizers import regularizers
from packuv_ns.core.uv_grid import UVGrid
from packuv_ns.core.video.header import Header, Viewpoint
from packuv_ns.core.video.texels import Texels
from splatcore.camera import Camera
from splatcore.constants import FAINT
from splatcore.exposure import Exposure, expose
from splatcore.gaussians import Gaussians
from splatcore.lattice import Lattice
from splatcore.photo import Photo
from splatcore.projection import project
from splatcore.rasterizer import Usage, rasterize
from splatcore.storage import require_finite
from splatcore.table import RowTable
from splatcore.targets import Target

HEADROOM = 1.25  # times the budget
RESTING, SHED_SHARE = 1.1, 0.35  # A keyframe sheds down to this times the budget, but no more than this share.
CROWDED_PRESENCE = 0.5  # pixels a camera
FITTED_PIXELS, SURVEYED_PIXELS = 3, 0.75  # the fewest for each Gaussian: in a step, and in finding what changed


@dataclass
class Scene:
    cloud: Cloud
    """The Gaussians that may change."""
    exposure: Exposure
    distance: float
    near: float
    budget: int
    """Growth stops at this many Gaussians. New content may add more, up to the capacity."""
    uv_fitting: bool = True
    """Without it, Gaussians get slots only in the copy that is stored."""
    best_errors: dict[int, Tensor] = field(default_factory=dict)
    """For each camera, the least error that each pixel has had at a keyframe."""
    unfinished: dict[int, Tensor] = field(default_factory=dict)
    """For each camera that has any, how many more frames each pixel is to be refitted for, though it keeps still."""
    frozen: RowTable = field(init=False)
    """The static Gaussians. They are out of the optimizer's reach, so momentum cannot move them either."""
    crowded_out: int = 0
    """How many Gaussians Max-K has removed from the frame in hand."""
    seeds: int = 0
    """How many Gaussians the first frame grew from."""
    total_loss: Tensor = field(init=False)
    """Tells, without a wait in every step, whether any loss was not a number."""

    def __post_init__(self) -> None:
        self.frozen, self.total_loss = self.cloud.table.emptied(), torch.zeros((), device=self.device)

    @property
    def device(self) -> torch.device:
        return self.cloud.table.values.device

    def __len__(self) -> int:
        return len(self.frozen) + len(self.cloud)

    @property
    def capacity(self) -> int:
        return round(HEADROOM * self.budget)

    @property
    def least_presence(self) -> float:
        """That a dynamic Gaussian needs to stay. It rises as the headroom fills."""
        crowding = min(max((len(self) - self.budget) / (self.capacity - self.budget), 0), 1)
        return MIN_PRESENCE + crowding * CROWDED_PRESENCE * len(self.exposure.table)

    def to_fit(self, camera: Camera, turn: int = 0, progress: float = 0) -> Lattice:
        return Lattice.holding(FITTED_PIXELS * self.budget, camera.lens, turn, progress)

    def to_survey(self, camera: Camera) -> Lattice:
        return Lattice.holding(SURVEYED_PIXELS * self.budget, camera.lens)

    def gaussians(self) -> Gaussians:
        return Gaussians(torch.cat([self.cloud.gaussians(table).rows for table in (self.frozen, self.cloud.table)]))

    def exposed(self, rgb: Float[Tensor, "3 height width"], camera: int) -> Float[Tensor, "3 height width"]:
        return expose(rgb, self.exposure.of(camera).detach())

    def freeze(self, static: Bool[Tensor, "n"]) -> None:
        table = self.cloud.table
        self.frozen, self.cloud.table = table.select(static), table.select(~static)
        self.cloud.table.reset_momentum()
        self.cloud.forget_usage()

    def shed(self) -> None:
        """Drop the least present of what was added and has come to rest, or it would slowly crowd out what moves."""
        frozen = self.frozen
        count = min(len(self) - round(RESTING * self.budget), round(SHED_SHARE * int(frozen["added"].sum())))
        dropped = frozen["presence"].where(frozen["added"], torch.inf).topk(max(count, 0), largest=False).indices
        self.frozen = frozen.select(torch.ones_like(frozen["added"]).index_fill_(0, dropped, False))

    def settle(self, rehome: bool = False) -> None:
        if self.uv_fitting:
            self.crowded_out += self.cloud.settle(self.frozen["slot"], rehome)

    def finish_frame(self) -> int:
        """Prune, and rejoin the static and the dynamic in the order of their slots. Returns how many were dynamic."""
        cloud = self.cloud
        require_finite(self.total_loss)
        cloud.prune()
        self.settle()
        if len(self) > self.capacity:
            cloud.table = cloud.table.select(cloud.table["presence"].topk(self.capacity - len(self.frozen)).indices)
        dynamic, table = len(cloud), self.frozen.extended(cloud.table)
        cloud.table, self.frozen = table.select(table["slot"].argsort(stable=True)), table.emptied()
        return dynamic

    def header(self, clip: Clip, photos: Sequence[Photo]) -> Header:
        """Its viewpoint is that of the camera nearest to the middle of the rig."""
        middle = self.cloud.packing.quantizer.origin
        camera = min((photo.camera for photo in photos), key=lambda camera: math.dist(camera.centre, middle))
        header = self.cloud.packing.header(self.capacity, clip.fps, clip.frames.start, self.near)
        fov = 2 * math.atan(camera.lens.height / 2 / camera.lens.fy)
        # In single precision, so that a resumed run on another machine makes the same header.
        centre, forward = np.array([camera.centre, camera.forward], np.float32).tolist()
        header.viewpoint = Viewpoint(centre, forward, float(np.float32(fov)))
        return header

    def texels(self) -> Texels:
        """Of a finished frame."""
        stored = Cloud(self.cloud.packing, RowTable(dict(self.cloud.table.columns)))
        if not self.uv_fitting:
            self.crowded_out += stored.settle()
        return stored.packing.pack(stored.table["codes"], stored.table["slot"])

    def state(self) -> dict[str, Any]:
        """While nothing is frozen."""
        require_finite(self.total_loss)
        cloud, numbers = self.cloud, ("distance", "near", "budget", "crowded_out", "seeds")
        return {
            "packing": asdict(cloud.packing),
            "table": dict(cloud.table.columns),
            "steps": cloud.steps,
            "exposure": dict(self.exposure.table.columns),
            "maps": {"best_errors": dict(self.best_errors), "unfinished": dict(self.unfinished)},
            "numbers": {name: getattr(self, name) for name in numbers},
        }

    @staticmethod
    def restored(state: dict[str, Any], plan: Plan, device: torch.device) -> Scene:
        packing = Packing(Quantizer(**state["packing"]["quantizer"]), UVGrid(**state["packing"]["grid"]))
        cloud, exposure = Cloud(packing, RowTable(state["table"]).to(device), plan.lpo), Exposure(0, device)
        cloud.steps, exposure.table = state["steps"], RowTable(state["exposure"]).to(device)
        scene = Scene(cloud, exposure, uv_fitting=plan.uv_fitting, **state["numbers"])
        for name, parts in state["maps"].items():
            setattr(scene, name, {camera: part.to(device) for camera, part in parts.items()})
        return scene

    def step(
        self, index: int, view: Target | Backdrop, rates: Float[Tensor, "columns"], exposure_rate: float = 0
    ) -> Float[Tensor, ""]:
        """Fit training camera `index`'s photo, or the changed part of it, once. Returns the loss."""
        rows, correction = self.cloud.gaussians().rows.requires_grad_(), self.exposure.of(index)
        own = project(Gaussians(rows), view.camera, self.near)
        if isinstance(view, Backdrop):
            picture, target, share = view.draw(own), view.target, view.share
        else:
            picture, target, share = rasterize(view.lattice.splats(own), view.lattice.lens, faint=FAINT), view, 1
        loss = target.loss(expose(picture.rgb, correction.requires_grad_(exposure_rate > 0)))
        if target.depth is not None:
            loss = loss + depth_loss(picture, target.depth, target.weights())
        loss = share * loss + regularizers(rows, self.distance, own.tiles, view.camera.lens)
        leaves = [rows, own.footprints] + [correction] * (exposure_rate > 0)
        gradient, usage, *by_correction = torch.autograd.grad(loss, leaves)
        self.cloud.learn(gradient, Usage.of(usage, target.stride), rates)
        if by_correction:
            self.exposure.learn(index, by_correction[0], exposure_rate)
        self.total_loss += loss.detach()
        return loss.detach()
