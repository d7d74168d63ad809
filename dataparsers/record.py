"""What a run keeps of its capture, so that viewing, rendering along a path and exporting never read one."""

from __future__ import annotations

import io
from collections.abc import Callable
from dataclasses import astuple, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from jaxtyping import UInt8
from PIL import Image
from torch import Tensor

from splatcore.cameras.camera import Camera
from splatcore.cameras.lens import Lens
from splatcore.errors import InputError
from splatcore.io.storage import load_state, save_state
from splatcore.ns.world import ViewerWorld
from splatcore.process.threads import in_parallel

if TYPE_CHECKING:
    from dataparsers.capture.capture import Capture, View

THUMBNAIL_PIXELS = 160 * 90
READING = 2  # Raise it in any release whose readers give other cameras or pixels for the same capture.


@dataclass(frozen=True, eq=False)
class RecordedView:
    name: str
    split: str
    camera: Camera
    picture: str
    """The name of its first fitted frame."""
    thumbnail: UInt8[Tensor, "bytes"]
    """That frame, as a JPEG file."""

    def thumbnail_pixels(self) -> UInt8[Tensor, "height width 3"]:
        return torch.tensor(np.array(Image.open(io.BytesIO(self.thumbnail.numpy().tobytes()))))

    def state(self) -> dict[str, Any]:
        lens = [np.asarray(value).item() for value in astuple(self.camera.lens)]
        return {**vars(self), "camera": [lens, self.camera.rotation.tolist(), self.camera.translation.tolist()]}

    @staticmethod
    def restored(state: dict[str, Any]) -> RecordedView:
        lens, rotation, translation = state.pop("camera")
        return RecordedView(camera=Camera(Lens(*lens), np.array(rotation), np.array(translation)), **state)


@dataclass(frozen=True, eq=False)
class CameraRecord:
    """The contents of `cameras.pt`: each view's camera and thumbnail, and the frames that the run fits."""

    recorded: list[RecordedView]
    frames: range
    origin: tuple[float, float, float]
    """Where the origin of the run's world lies in the capture's own coordinates."""
    reading: int = READING
    """The version of the readers that the run was started with."""

    @property
    def outdated(self) -> bool:
        return self.reading < READING

    @staticmethod
    def of(capture: Capture, frames: range, picture_name: Callable[[View, int], str]) -> CameraRecord:
        def keep(view: View) -> RecordedView:
            pixels, jpeg = view.within(THUMBNAIL_PIXELS).preview(frames[0]), io.BytesIO()
            Image.fromarray(pixels).save(jpeg, "JPEG", quality=90)
            picture = picture_name(view, frames[0])
            return RecordedView(view.name, view.split, view.camera, picture, torch.tensor(np.array(jpeg.getbuffer())))

        return CameraRecord(in_parallel(keep, capture.views), frames, capture.origin)

    @staticmethod
    def load(path: Path) -> CameraRecord:
        if not path.exists():
            raise InputError(
                f"{path} is missing. If the run has moved, give its folder to packuv relink or padgs relink."
            )
        state = load_state(path, "Delete it, and make it anew with packuv relink or padgs relink.")
        views, origin = [RecordedView.restored(view) for view in state["views"]], state.get("origin", (0.0, 0.0, 0.0))
        return CameraRecord(views, range(*state["frames"]), origin, state.get("reading", 1))

    def save(self, path: Path) -> None:
        views = [view.state() for view in self.recorded]
        frames, origin = [self.frames.start, self.frames.stop, self.frames.step], tuple(map(float, self.origin))
        save_state(path, {"views": views, "frames": frames, "origin": origin, "reading": self.reading})

    def views(self, split: str) -> list[RecordedView]:
        return [view for view in self.recorded if view.split == split]

    @cached_property
    def world(self) -> ViewerWorld:
        return ViewerWorld.around([view.camera for view in self.views("train")])

    def matches(self, other: CameraRecord) -> bool:
        """Whether both have the same training cameras, and start at the same frame."""
        ours, theirs = ([view.camera for view in record.views("train")] for record in (self, other))
        return (len(ours), self.frames[0]) == (len(theirs), other.frames[0]) and all(
            np.allclose(a.rotation, b.rotation, atol=1e-4)
            and np.allclose(a.centre, b.centre, atol=1e-4 / self.world.scale)
            for a, b in zip(ours, theirs, strict=True)
        )
