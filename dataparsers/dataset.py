"""One split as a nerfstudio dataset: every frame of the capture, or each camera once from the run's record."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
import torch
from nerfstudio.cameras.cameras import Cameras
from nerfstudio.data.dataparsers.base_dataparser import DataparserOutputs
from nerfstudio.data.datasets.base_dataset import InputDataset
from nerfstudio.data.scene_box import SceneBox

from splatcore.errors import InputError, plain_errors
from splatcore.metrics.change import moved_between
from splatcore.ns.world import ViewerWorld

if TYPE_CHECKING:
    from dataparsers.capture.capture import View
    from dataparsers.parser import CaptureParser
    from dataparsers.record import CameraRecord


class DatasetSource(Protocol):
    """Where a dataset gets its cameras and pictures."""

    record: CameraRecord
    frame_in_hand: Callable[[], int]
    """Gives the frame that is being fitted, or that was rendered last."""

    @property
    def dataparser(self) -> CaptureParser:
        """Reads the capture, on first use."""


class _Split(InputDataset):
    def __init__(self, source: DatasetSource, split: str, world: ViewerWorld | None = None) -> None:
        self.source, self.split, self.world = source, split, world or source.record.world
        self.recorded = source.record.views(split)
        self.scene_box = SceneBox(torch.tensor([[-1.0] * 3, [1.0] * 3]))
        self.metadata = {"world": self.world, "views": self.recorded}

    def __bool__(self) -> bool:
        return bool(self.recorded)

    @cached_property
    def views(self) -> list[View]:
        return self.source.dataparser.views(self.split)


class CameraDataset(_Split):
    """Each camera once, with a thumbnail for its picture, which is all that the viewer shows."""

    def __len__(self) -> int:
        return len(self.recorded)

    @cached_property
    def cameras(self) -> Cameras:
        return self.world.to_nerfstudio([view.camera for view in self.recorded]) if self.recorded else ()

    @property
    def image_filenames(self) -> list[Path]:
        return [Path(f"{view.picture}.png") for view in self.recorded]

    def get_data(self, image_idx: int, image_type: str = "float32") -> dict[str, Any]:
        return {"image_idx": image_idx, "image": self.recorded[image_idx].thumbnail_pixels() / 255}

    @plain_errors()
    def get_image_float32(self, image_idx: int) -> torch.Tensor:
        """For `--render-nearest-camera`: the real picture, of the frame that was just rendered."""
        return torch.tensor(self.views[image_idx].photo(self.source.frame_in_hand()).pixels) / 255


class CaptureDataset(_Split):
    """Every frame of every camera. It reads the capture, and decodes a picture, only when asked."""

    def __init__(self, source: DatasetSource, split: str, frames: range | None = None) -> None:
        super().__init__(source, split)
        self._frames = frames

    @property
    def frames(self) -> range:
        return self._frames or self.source.dataparser.frames

    def __len__(self) -> int:
        return len(self.views) * len(self.frames)

    @cached_property
    @plain_errors()
    def outputs(self) -> DataparserOutputs:
        trained = {view.name for view in self.source.record.views("train")} if self.split != "train" else set()
        if seen := [view.name for view in self.views if view.name in trained]:
            raise InputError(f"The capture now holds {seen[0]} out, but this run was fitted to it: train again.")
        return self.source.dataparser.get_dataparser_outputs(self.split, frames=self.frames, world=self.world)

    @property
    def cameras(self) -> Cameras:
        return self.outputs.cameras

    @property
    def image_filenames(self) -> list[Any]:
        return list(self.outputs.image_filenames)

    @property
    def _dataparser_outputs(self) -> DataparserOutputs:
        """`ns-render dataset` drops the path that all names share. Adding the root keeps a lone camera's name."""
        return replace(self.outputs, image_filenames=[*self.image_filenames, self.source.dataparser.capture.root])

    @plain_errors()
    def get_data(self, image_idx: int, image_type: str = "float32") -> dict[str, Any]:
        view, frame = self.views[image_idx % len(self.views)], self.frames[image_idx // len(self.views)]
        previous = view.photo(frame - 1) if frame > 0 and self.split != "train" else None
        photo = view.photo(frame)
        mask = np.ones(photo.pixels.shape[:2], bool) if photo.mask is None else photo.mask
        data = {
            "image_idx": image_idx,
            "camera": photo.camera,
            "image": torch.tensor(photo.pixels) / 255,
            "mask": torch.tensor(mask)[..., None],
        }
        if previous is not None:
            data["moving"] = torch.from_numpy(moved_between(previous, photo))[..., None]
        return data
