"""Recovery: noticing that the scene no longer explains the pictures, after a fade, a flash, a cut or growth.

Tracking mends only what is nearly right. So such a frame is seeded and grown again, as the first frame was.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from packuv_ns.core.fit.clip import Clip
from packuv_ns.core.fit.report import Cause
from splatcore.cameras.photo import Photo
from splatcore.errors import InputError

LOST = 3.0  # dB below the last grown frame
LOST_AFTER_RELIGHTING, SETTLING = 1.0, 2  # dB below the frame before a change of light, so many frames after it
FAULTLESS = 45.0  # dB: an error of about one level
BRIGHTENED = 6.0  # dB more contrast than the scene was grown from
DARK = 25.0  # dB: the contrast of a picture whose levels have a σ of 14
LOOK_AHEAD = 256  # frames
SAMPLED = 4  # pixels apart


def contrast(photos: Sequence[Photo]) -> float:
    """Return how little contrast the photos have, as the PSNR of showing each one's mean level."""
    variances = []
    for photo in photos:
        pixels = photo.pixels[::SAMPLED, ::SAMPLED]
        pixels = pixels if photo.mask is None else pixels[photo.mask[::SAMPLED, ::SAMPLED]]
        variances += [pixels.var(dtype=np.float32)] if pixels.size else []
    return float(-10 * np.log10(max(np.mean(variances or [0]), 0.1) / 255**2))


def lit_frame(clip: Clip, first: Sequence[Photo]) -> int:
    """Return the frame that sizes a scene: the one with the photos `first` or, if a clip fades in, one that is lit."""
    best, least = clip.frames.start, contrast(first[:1])
    if contrast(first) < DARK:
        return best
    with suppress(InputError):  # The fit meets a bad frame in its own time.
        for index in (clip.frames[2**power] for power in range(min(len(clip.frames) - 1, LOOK_AHEAD).bit_length())):
            if (found := contrast([clip.cameras[0](index)])) < least - BRIGHTENED:
                best, least = index, found
    return best


def lit_photos(clip: Clip, first: Sequence[Photo]) -> Sequence[Photo]:
    return first if (index := lit_frame(clip, first)) == clip.frames.start else clip.photos(index)


@dataclass
class Recovery:
    """Says when to grow the scene again. A score is a frame's training PSNR and its `contrast`."""

    grown: tuple[float, float]
    """The score of the last frame that was grown from seeds."""
    usual: tuple[float, float]
    """That of the last frame before the light began to change."""
    settling: int = 0

    def is_lost(self, psnr: float, flat: float, cause: Cause | None) -> bool:
        """Judge the next frame. A picture that is only brighter has a greater error, and is no worse explained."""

        def below(score: tuple[float, float]) -> float:
            return min(score[0] - psnr, (score[0] - score[1]) - (psnr - flat))

        settled, self.settling = self.settling == 1, SETTLING if cause == "appearance" else max(self.settling - 1, 0)
        lost = below(self.grown) > LOST or (settled and below(self.usual) > LOST_AFTER_RELIGHTING)
        self.usual = self.usual if self.settling else (psnr, flat)
        return psnr < FAULTLESS and (lost or flat < self.grown[1] - BRIGHTENED)
