"""One split of a capture as a nerfstudio dataset that decodes a picture only when asked."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from nerfstudio.cameras.cameras import Cameras
from nerfstudio.data.dataparsers.base_dataparser import DataparserOutputs
from nerfstudio.data.datasets.base_dataset import InputDataset
from nerfstudio.data.scene_box import SceneBox

from dataparsers.parser import CaptureParser
from splatcore.errors import plain_errors
from splatcore.metrics import moving_region


class CaptureDataset(InputDataset):
    def __init__(self, parser: CaptureParser, split: str, frames: range) -> None:
        self.parser, self.split, self.frames, self.views = parser, split, frames, parser.views(split)
        self.scene_box = SceneBox(torch.tensor([[-1.0] * 3, [1.0] * 3]))
        self.metadata = {"world": parser.world}

    def __len__(self) -> int:
        return len(self.views) * len(self.frames)

    @cached_property
    @plain_errors()
    def outputs(self) -> DataparserOutputs:
        return self.parser.get_dataparser_outputs(self.split, frames=self.frames)

    @property
    def cameras(self) -> Cameras:
        return self.outputs.cameras

    @property
    def image_filenames(self) -> list[Any]:
        return list(self.outputs.image_filenames)

    @property
    def _dataparser_outputs(self) -> DataparserOutputs:
        """`ns-render dataset` drops the path that all names share. Adding the root keeps a lone camera's name."""
        return replace(self.outputs, image_filenames=[*self.image_filenames, self.parser.capture.root])

    @plain_errors()
    def get_data(self, image_idx: int, image_type: str = "float32") -> dict[str, Any]:
        view, frame = self.views[image_idx % len(self.views)], self.frames[image_idx // len(self.views)]
        previous = view.photo(frame - 1) if frame > 0 and self.split != "train" else None
        photo = view.photo(frame)
        mask = np.ones(photo.pixels.shape[:2], bool) if photo.mask is None else photo.mask
        data = {
            "image_idx": image_idx,
            "image": torch.tensor(photo.pixels) / 255,
            "mask": torch.tensor(mask)[..., None],
        }
        if previous is not None:
            data["moving"] = torch.from_numpy(moving_region(photo.pixels, previous.pixels))[..., None]
        return data
