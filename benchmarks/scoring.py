"""Held-out scores of video, frame by frame, with no colour fitting."""

from collections.abc import Sequence

import numpy as np

from dataparsers.capture.capture import Capture, View
from splatcore.cameras.photo import Image
from splatcore.metrics.change import moving_region
from splatcore.metrics.image import psnr
from splatcore.render.gaussians import Gaussians
from splatcore.render.rasterizer import render


def views(capture: Capture, split: str) -> list[View]:
    return [view for view in capture.views if view.split == split]


def picture(gaussians: Gaussians, view: View, near: float) -> Image:
    return render(gaussians, view.camera, near).pixels()


def score(gaussians: Gaussians, near: float, test: Sequence[View], frame: int) -> np.ndarray:
    """PSNR over the whole picture and over the moving region, for each view."""
    scores = []
    for view in test:
        previous, photo = view.photo(max(frame - 1, 0)), view.photo(frame)
        shown, moving = picture(gaussians, view, near), moving_region(photo.pixels, previous.pixels)
        usable = np.ones_like(moving) if photo.mask is None else photo.mask
        scores.append([psnr(shown, photo.pixels, usable), psnr(shown, photo.pixels, usable & moving)])
    return np.array(scores)


def summary(scores: Sequence[np.ndarray]) -> str:
    whole, moving = np.concatenate(scores).T
    moved = moving[~np.isnan(moving)]
    return f"{whole.mean():.2f} dB" + (f", {moved.mean():.2f} moving" if len(moved) else "")
