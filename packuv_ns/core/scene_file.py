"""A `scene.mkv` as a sequence of Gaussians."""

import copy
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Self, overload

import torch

from packuv_ns.core.format import SCENE
from packuv_ns.core.format.container import Container
from packuv_ns.core.format.forms import ChangeRecord
from packuv_ns.core.format.reader import Reader
from packuv_ns.core.format.texels import WIDE, Atlas, Texels
from packuv_ns.core.time.passage import Passage
from packuv_ns.core.time.tracks import Tracks, find_tracks
from packuv_ns.core.uv.atlas import Packing
from splatcore.cameras.camera import Camera
from splatcore.io.run_folder import CONFIG, run_folder
from splatcore.io.sound import Sound
from splatcore.kernels.backend import Colour
from splatcore.render.gaussians import Gaussians
from splatcore.render.picture import Picture
from splatcore.render.rasterizer import BLACK, render

TRACKED_POINTS = 10_000


def scene_path(file_or_run: str | Path) -> str | Path:
    """Return the scene file that is meant by a URL, a path, a run's folder or its config.yml."""
    if "://" in str(file_or_run):
        return file_or_run
    path = Path(file_or_run).expanduser()
    return run_folder(path) / SCENE if path.is_dir() or path.name == CONFIG else path


class SceneFile:
    """An open `scene.mkv`, from a path or an HTTP URL: a sequence of frames, each a `Gaussians` in the capture's world.

    A file that cannot be read, or a damaged frame, raises `InputError`.
    """

    def __init__(self, path: str | Path, device: torch.device | str = "cpu") -> None:
        self.path, self.device = path, device
        self._container = container = Container(path)
        self._reader, self._frames = Reader(container), range(container.length)
        self.header, self.whole = container.header, container.whole
        self.fps, self.first_frame, self.near = self.header.fps, self.header.first_frame, self.header.near
        self.frame_step = self.header.frame_step
        """Frame i is the capture's frame `first_frame + i · frame_step`."""
        self._passage: tuple[int, Passage] | None = None
        self.origin = tuple(self.header.capture_origin or (0.0, 0.0, 0.0))
        """Add it to a position, in double precision, for a georeferenced capture's own coordinates."""
        self.packing = Packing.of(self.header)
        self.packing.unpack(Texels.empty(self.header.shape[0] - WIDE), device)  # Loads the kernel, so no seek has to.
        if not self.whole:
            warnings.warn(f"{path} is cut short or still being written: it has {len(self)} frames.", stacklevel=2)

    def __len__(self) -> int:
        return len(self._frames)

    @overload
    def __getitem__(self, index: int) -> Gaussians: ...
    @overload
    def __getitem__(self, index: slice) -> SceneFile: ...
    def __getitem__(self, index: int | slice) -> Gaussians | SceneFile:
        """Return one frame's Gaussians or, for a slice, a scene of those frames that reads from the same open file."""
        if not isinstance(index, slice):
            return self.packing.unpack(self.texels(index), self.device)
        part = copy.copy(self)
        part._frames = self._frames[index]
        part.first_frame = self.header.first_frame + self.header.frame_step * part._frames.start
        part.frame_step = self.header.frame_step * part._frames.step
        part.fps = self.header.fps / abs(part._frames.step)
        return part

    def __iter__(self) -> Iterator[Gaussians]:
        return (self[index] for index in range(len(self)))

    @property
    def sliced(self) -> bool:
        return self._frames != range(self._container.length)

    @property
    def sound(self) -> Sound | None:
        """The file's sound from this scene's first frame on, if it has any and the frames run forwards."""
        sound = self._container.sound if self._frames.step > 0 else None
        return sound and sound.starting_at(float(self._frames.start / self.header.rate))

    def first_stored(self) -> Gaussians:
        """Return the file's first frame, even from a slice that leaves it out."""
        return self.packing.unpack(self._reader.texels(0), self.device)

    def at(self, time: float) -> Gaussians:
        """Return the Gaussians at any time from 0 to the last index, such as halfway from frame 2 to 3 at 2.5."""
        if not 0 <= time <= len(self) - 1:
            raise IndexError(f"{self.path} has no time {time}: it runs from 0 to {len(self) - 1}")
        index, share = divmod(self._frames.start + time * self._frames.step, 1)
        index, passage = int(index), self._passage
        if not share:
            return self.packing.unpack(self._reader.texels(index), self.device)
        if passage is None or passage[0] != index:
            ends = [self._reader.texels(each) for each in (index, index + 1)]
            self._passage = passage = index, Passage(self.packing, ends[0], ends[1], self.device)
        return passage[1].at(share)

    def tracks(self, points: int = TRACKED_POINTS) -> Tracks:
        """Return the paths of up to so many points, those that move first."""
        low, high = sorted((self._frames[0], self._frames[-1]))
        found = find_tracks(self.packing, self._reader.texels, range(low, high + 1), points)
        return Tracks(found.positions[:: self._frames.step], found.visible[:: self._frames.step])

    def render(self, camera: Camera, frame: float | Gaussians = 0, background: Colour | None = None) -> Picture:
        """Draw the frame with this index, a time between two, or Gaussians, with the scene's near plane.

        The background is black or, if a stage was keyed out, its colour.
        """
        if not isinstance(frame, Gaussians):
            frame = self.at(frame) if frame % 1 else self[int(frame)]
        return render(frame, camera, self.near, background or self.header.backdrop or BLACK)

    def texels(self, index: int) -> Texels:
        if not -len(self) <= index < len(self):
            raise IndexError(f"{self.path} has no frame {index}: it has {len(self)}")
        texels = self._reader.texels(self._frames[index])
        return texels if self._frames.step == 1 else replace(texels, sources=None)

    def records(self, frames: range) -> Iterator[ChangeRecord]:
        """Yield records as they are stored, by their numbers in the whole file, from a seek point on."""
        return self._reader.records(frames)

    def atlas(self, index: int) -> Atlas:
        return self.texels(index).atlas(*self.header.shape[1:])

    def close(self) -> None:
        self._container.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
