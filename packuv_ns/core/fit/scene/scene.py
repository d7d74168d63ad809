"""The state of a PackUV fit: its static and dynamic Gaussians, and what it has learnt about each camera."""

from dataclasses import dataclass, field

import torch
from jaxtyping import Bool, Float
from torch import Tensor

from packuv_ns.core.fit.scene.uv_gaussians import WITHIN_FRAME, UVGaussians
from packuv_ns.core.plan import VideoPlan
from packuv_ns.core.runtime import Runtime
from packuv_ns.core.uv.max_k import NO_SLOT
from splatcore.cameras.camera import Camera
from splatcore.errors import InputError
from splatcore.kernels.devices import best_backend
from splatcore.render.gaussians import MEANS, Gaussians
from splatcore.render.projection import Splats, project
from splatcore.render.subsampling import Subsampling
from splatcore.train import course
from splatcore.train.exposure import Exposure, expose
from splatcore.train.table import RowTable

HEADROOM = 1.25  # times the budget
# The fewest pixels for each Gaussian: in the paper's steps, and in the work on later frames.
FITTED_PIXELS, COARSE_PIXELS = 3, 0.75
VOTING_PIXELS = 5  # for each Gaussian, in all cameras together


@dataclass
class VideoScene:
    plan: VideoPlan
    runtime: Runtime
    dynamic: UVGaussians
    """The Gaussians that may change. Between frames, that is all of them."""
    exposure: Exposure
    distance: float
    """The median distance from a camera to what it sees, which is the unit of every length in fitting."""
    near: float
    budget: int
    """Densification stops at this many Gaussians. New content may add more, up to the capacity."""
    removed_by_max_k: int = 0
    """How many Gaussians Max-K has pruned from the frame that is being fitted."""
    seeds: int = 0
    """How many Gaussians the first frame started with."""
    steps: int = 0
    """How many steps a frame gets that is grown from seeds. By default it is the plan's number."""
    best_errors: dict[int, Tensor] = field(default_factory=dict)
    """For each camera, the least error that each pixel has had at a keyframe."""
    residual_masks: dict[int, Tensor] = field(default_factory=dict)
    """For each camera that has any, how many more frames each pixel is to be refitted for, though it keeps still."""
    frozen: RowTable = field(init=False)
    """The static Gaussians. They are out of the optimizer's reach, so momentum cannot move them either."""
    total_loss: Tensor = field(init=False)
    """The sum of all losses. It shows whether any was not a number, without a wait for a GPU in every step."""

    def __post_init__(self) -> None:
        if self.plan.labels == "union" and (self.runtime.rasterizer or best_backend(self.device.type)) == "gsplat":
            raise InputError("--labels union needs the triton or the numba rasterizer.")  # gsplat skips faint splats.
        self.steps = self.steps or self.plan.first_frame_steps
        self.frozen, self.total_loss = self.dynamic.table.emptied(), torch.zeros((), device=self.device)

    def __len__(self) -> int:
        return len(self.frozen) + len(self.dynamic)

    @property
    def device(self) -> torch.device:
        return self.dynamic.table.values.device

    @property
    def capacity(self) -> int:
        """The most Gaussians that a stored frame may have."""
        return round(HEADROOM * self.budget)

    def gaussians(self) -> Gaussians:
        """Return the static Gaussians and then the dynamic ones, as the renderer sees them."""
        tables = (self.frozen, self.dynamic.table)
        return Gaussians(torch.cat([self.dynamic.gaussians(table).rows for table in tables]))

    def project(self, gaussians: Gaussians, camera: Camera) -> Splats:
        return project(gaussians, camera, self.near, self.runtime.rasterizer)

    def exposed(self, rgb: Float[Tensor, "3 height width"], camera: int) -> Float[Tensor, "3 height width"]:
        """Return a render as the training camera with this number would have recorded it."""
        return expose(rgb, self.exposure.of(camera).detach())

    def fit_subsampling(self, camera: Camera, phase: int = 0, progress: float = 0) -> Subsampling:
        """Return the pixels that a step draws."""
        if self.plan.density is None:
            return Subsampling.with_pixels(FITTED_PIXELS * self.budget, camera.lens, phase, progress)
        return course.subsampling(self.budget, camera.lens, phase, progress)

    def refit_subsampling(self, camera: Camera, phase: int, progress: float) -> Subsampling:
        """Return the pixels that a later frame's step draws."""
        pixels = COARSE_PIXELS if self.plan.nodes else FITTED_PIXELS
        return Subsampling.with_pixels(pixels * self.budget, camera.lens, phase, progress)

    def coarse_subsampling(self, camera: Camera) -> Subsampling:
        """Return the pixels that are enough for finding what changed."""
        return Subsampling.with_pixels(COARSE_PIXELS * self.budget, camera.lens)

    def label_subsampling(self, camera: Camera) -> Subsampling:
        """Return the pixels that are enough for the cameras' votes. They are pooled, so many cameras need few each."""
        pixels = min(COARSE_PIXELS, VOTING_PIXELS / len(self.exposure.table))
        return Subsampling.with_pixels(pixels * self.budget, camera.lens)

    def freeze(self, static: Bool[Tensor, "n"]) -> None:
        """Take these Gaussians out of the optimizer, and start the rest on a new frame."""
        self.dynamic.begin_frame()
        table = self.dynamic.table
        self.frozen, self.dynamic.table = table.select(static), table.select(~static)
        self.dynamic.table.reset_momentum()
        self.dynamic.reset_stats()
        self.dynamic.round_changes(self.plan.coarseness * self.plan.lpo)

    def thaw(self) -> None:
        """Rejoin the static and the dynamic Gaussians, in the order of their slots."""
        if "before" in self.frozen.columns:
            self.dynamic.end_changes()
            self.frozen["velocity"].zero_()
        table = self.frozen.extended(self.dynamic.table) if len(self.frozen) else self.dynamic.table
        table = RowTable({name: part for name, part in table.columns.items() if name not in WITHIN_FRAME})
        self.dynamic.table, self.frozen = table.select(table["slot"].argsort(stable=True)), table.emptied()

    def keep_still(self) -> None:
        """Pass a frame in which nothing changes."""
        columns = self.dynamic.table.columns
        columns["source"] = columns["slot"] - NO_SLOT
        columns["velocity"] = torch.zeros_like(columns["values"][:, MEANS])

    def mark_all_new(self) -> None:
        self.dynamic.table.columns["source"] = torch.zeros_like(self.dynamic.table["slot"])

    def assign_slots(self, reassign: bool = False) -> None:
        """Give every dynamic Gaussian a UV slot, or prune it. Without UV fitting, only the stored copy has slots."""
        if self.plan.uv_fitting:
            self.removed_by_max_k += self.dynamic.assign_slots(self.frozen["slot"], reassign)
