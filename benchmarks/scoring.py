"""Held-out scores of video, frame by frame, with no colour fitting."""

from collections.abc import Sequence

import numpy as np

from dataparsers.formats.capture import Capture, View
from splatcore.gaussians import Gaussians
from splatcore.metrics import Image, moving_region, psnr, to_bytes
from splatcore.rasterizer import render


def views(capture: Capture, split: str) -> list[View]:
    return [view for view in capture.views if view.split == split]


def picture(gaussians: Gaussians, view: View, near: float) -> Image:
    return to_bytes(render(gaussians, view.camera, near).rgb.permute(1, 2, 0))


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
