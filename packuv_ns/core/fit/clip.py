"""A clip's frames as fitting wants them: a few at a time, with their motion."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import torch

from packuv_ns.core.motion.masks import Motion, MotionDetector
from splatcore.cameras.backdrop import keyed
from splatcore.cameras.photo import Photo, Points
from splatcore.cameras.sameness import require_same
from splatcore.io.sound import Sound
from splatcore.kernels.backend import Colour
from splatcore.process.threads import in_background, in_parallel


@dataclass(frozen=True)
class Frame:
    """One moment of a clip: each camera's photo, and what it saw move since the moment before."""

    index: int
    photos: Sequence[Photo]
    motions: Sequence[Motion]

    @property
    def cameras(self) -> list[int]:
        """The numbers of the cameras whose photos are not absent."""
        return [index for index, photo in enumerate(self.photos) if not photo.absent]


def _keyed_photo(camera: Callable[[int], Photo], backdrop: Colour, index: int) -> Photo:
    return keyed(camera(index), backdrop)


@dataclass(frozen=True)
class Clip:
    cameras: Sequence[Callable[[int], Photo]]
    """Each training camera's photo of a frame. Only the first camera is ever asked out of order."""
    frames: range
    fps: float
    points: Points | None
    origin: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """Where the origin of the cameras' world lies in the capture's own coordinates."""
    reread: bool = False
    """Whether the run was started by earlier readers, so that the digests that it stored say nothing."""
    sound: Sound | None = None
    """From the first of `frames` on."""
    backdrop: Colour | None = None
    """The colour that has been keyed out of the photos."""

    def keyed(self, backdrop: Colour) -> Clip:
        """Return the clip with this backdrop keyed out."""
        cameras = [partial(_keyed_photo, camera, backdrop) for camera in self.cameras]
        return replace(self, cameras=cameras, backdrop=backdrop)

    def after(self, index: int) -> range:
        """Return the frames that follow this one."""
        return self.frames[self.frames.index(index) + 1 :]

    def photos(self, index: int) -> list[Photo]:
        return in_parallel(lambda camera: camera(index), self.cameras)

    def same_photos(self, index: int, expected: str) -> list[Photo]:
        """A frame's photos, which must have this digest."""
        photos = self.photos(index)
        if not self.reread:
            require_same(photos, expected)
        return photos

    def following(
        self, detectors: Sequence[MotionDetector], indices: Sequence[int], device: torch.device
    ) -> Iterator[Frame]:
        """Yield these frames with their motion. While a GPU fits one, threads prepare the next; a CPU has no cores to
        spare.
        """

        def prepare(index: int) -> Frame:
            photos = self.photos(index)
            return Frame(index, photos, in_parallel(MotionDetector.advance, detectors, photos))

        return (map if device.type == "cpu" else in_background)(prepare, indices)
