"""What both dataparsers share: a `Capture` in nerfstudio's terms.

nerfstudio imports this for every method, so it leaves the readers and the datamanager alone until asked.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from nerfstudio.data.dataparsers.base_dataparser import DataParser, DataParserConfig, DataparserOutputs

from dataparsers.capture import HoldOut
from splatcore.errors import InputError

if TYPE_CHECKING:
    from dataparsers.capture.capture import Capture, View
    from dataparsers.record import CameraRecord

MIN_SIDE = 16  # pixels


@dataclass
class CaptureParserConfig(DataParserConfig):
    data: Path | None = None
    """The capture's folder, or its calibration file."""
    layout: str | None = None
    """The layout to read, where the folder holds several. `packuv inspect` and `padgs inspect` name them."""
    hold_out: HoldOut = "listed"
    """Views to keep out of training: the capture's own list, with auto a default if it has none, or none."""
    mattes: str | None = None
    """A folder of mattes, named as masks are. Where they are black, the scene is empty."""
    check_pictures: bool = True
    """Compare the poses and the cameras' clocks with the pictures."""
    downscale_factor: float = 1
    """Divide the width and height of every picture by this."""


class CaptureParser(DataParser):
    """A capture as nerfstudio's dataparser. A split lists each of its views for the first frame, then each for the
    next.
    """

    config: CaptureParserConfig

    def __init__(self, config: CaptureParserConfig) -> None:
        from dataparsers.files.paths import locate
        from dataparsers.layouts import LOOKED_FOR
        from dataparsers.reading import read_capture

        self.config = config
        if config.data is None:
            raise InputError(f"--data is missing: it names a folder with one of {LOOKED_FOR}.")
        self.capture: Capture = read_capture(
            config.data, config.downscale_factor, layout=config.layout, hold_out=config.hold_out, mattes=config.mattes
        )
        if config.mattes and not locate(self.capture.root, str(config.mattes)).exists():
            config.mattes = str(Path(config.mattes).expanduser().resolve())  # The run may be opened from elsewhere.
        self.frames = range(1)
        for view in self.capture.views:
            width, height = view.camera.lens.width, view.camera.lens.height
            if min(width, height) < MIN_SIDE:
                raise InputError(f"{view.name} would be {width}×{height} pixels: each side needs at least {MIN_SIDE}.")
        if not any(view.mask is None or view.mask.any() for view in self.views("train")):
            raise InputError(f"The masks of {self.capture.root} hide every pixel: black is ignored, white is fitted.")

    def examine(self) -> list[str]:
        """Refuse a capture whose first poses are plainly wrong, and return what else its user should know."""
        if not self.config.check_pictures:
            return [*self.capture.notes]
        lines = self._check_poses(quick=True)
        return [*self.capture.notes, *([] if self._too_many_to_wait_for() else lines)]

    def examine_further(self) -> None:
        """The checks that take long, and that can run beside a fit: a large capture's poses, and the clocks."""
        from dataparsers.inspection.findings import examine_sync

        if self.config.check_pictures:
            lines = self._check_poses(quick=False) if self._too_many_to_wait_for() else []
            for line in lines + examine_sync(self.capture, self.frames).lines():
                print(line, flush=True)

    def _too_many_to_wait_for(self) -> bool:
        from dataparsers.inspection.findings import views_to_check

        return views_to_check(self.capture, quick=True) < views_to_check(self.capture, quick=False)

    def _check_poses(self, quick: bool) -> list[str]:
        from dataparsers.inspection.findings import examine_poses

        found = examine_poses(self.capture, self.frames.start, quick)
        if fatal := [problem.message for problem in found.problems if problem.fatal]:
            raise InputError(f"{self.capture.root}: {'; '.join(fatal)}. --check-pictures False trains regardless.")
        return found.lines()

    def views(self, split: str) -> list[View]:
        return [view for view in self.capture.views if (view.split == "train") == (split == "train")]

    @property
    def panoramic(self) -> bool:
        return any(view.camera.lens.panoramic for view in self.capture.views)

    @cached_property
    def record(self) -> CameraRecord:
        from dataparsers.record import CameraRecord

        return CameraRecord.of(self.capture, self.frames, self.picture_name)

    def picture_name(self, view: View, frame: int) -> str:
        return view.name

    def _generate_dataparser_outputs(self, split: str = "train", **options: Any) -> DataparserOutputs:
        views, frames = self.views(split), options.get("frames", self.frames)
        if not views:
            word = "packuv-data" if self.includes_time else "padgs-data"
            raise InputError(
                f"This run of {self.capture.root} holds no views out, so it has none to score or to render as test "
                f"views. For a score, train again and end the command with {word} --hold-out auto, or first list "
                "views in test.txt. ns-render dataset also takes --split train."
            )
        world = options.get("world") or self.record.world
        cameras = world.to_nerfstudio([view.camera for view in views])[torch.arange(len(views)).repeat(len(frames))]
        if self.includes_time:
            numbers = torch.tensor(frames).repeat_interleave(len(views))[:, None]
            times = (numbers - self.frames[0]) / max(len(self.frames) - 1, 1)
            cameras = replace(cameras, times=times, metadata={"frame": numbers})
        # Names only: pictures come from `View.photo`, since a frame of a video has no file.
        names = [self.capture.root / f"{self.picture_name(view, frame)}.png" for frame in frames for view in views]
        return DataparserOutputs(names, cameras, dataparser_transform=world.transform, dataparser_scale=world.scale)
