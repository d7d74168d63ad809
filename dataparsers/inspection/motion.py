"""Delays between posed cameras, from what moves.

Whatever moves lies in the same epipolar plane for both cameras of a pair, however different it looks to each. So the
change between frames, summed over each plane, draws the same track through time and planes in both.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, UInt8
from scipy.ndimage import gaussian_filter1d
from scipy.sparse import csr_array

from dataparsers.agreement.matches import unit_rays
from dataparsers.capture.capture import View
from dataparsers.inspection.offsets import Delay
from splatcore.metrics.change import change

PIXELS = 160 * 90
NOISE, SATURATION = 8, 40  # levels of 255; change beyond the second says more of an object's paint than of its motion
PLANES = 96
BROAD = 4  # planes
NEIGHBOURS = 8
MIN_FRAMES = 8
MIN_CORRELATION = 0.4
MIN_LEAD = 0.05  # of the best delay's correlation over that of any other peak


@dataclass(frozen=True)
class PixelChanges:
    """How much each pixel of a small picture changes from each frame to the next."""

    change: UInt8[np.ndarray, "steps pixels"]
    rays: Float[np.ndarray, "pixels 3"]
    centre: Float[np.ndarray, "3"]


def measure_motion(view: View, frames: range) -> PixelChanges:
    small = view.within(PIXELS)
    lens, steps, before = small.camera.lens, [], small.preview(frames[0])
    for frame in frames[1:]:
        after = small.preview(frame)
        steps.append(change(after, before).clip(NOISE, SATURATION) - NOISE)
        before = after
    view.media.close()
    kept = np.ones((lens.height, lens.width), bool) if small.mask is None else small.mask
    rays = unit_rays(lens, lens.pixel_centres().numpy())[kept] @ small.camera.rotation
    return PixelChanges(np.array(steps, np.uint8)[:, kept], rays, small.camera.centre)


def motion_delays(motions: Sequence[PixelChanges]) -> list[Delay]:
    """Measure the delay between each camera and its nearest neighbours, where their motion tells it."""
    centres = np.array([motion.centre for motion in motions])
    distances = np.linalg.norm(centres[:, None] - centres, axis=-1)
    nearest = np.argsort(distances, axis=1)[:, : NEIGHBOURS + 1].tolist()
    pairs = {(min(i, j), max(i, j)) for i, row in enumerate(nearest) for j in row if distances[i, j] > 0}
    moving = [(i, j) for i, j in sorted(pairs) if motions[i].change.any() and motions[j].change.any()]
    return [Delay(i, j, *found) for i, j in moving if (found := best_delay(*tracks(motions[i], motions[j])))]


def tracks(first: PixelChanges, second: PixelChanges) -> list[Float[np.ndarray, "steps planes"]]:
    """Each camera's change in the epipolar planes that both see."""
    baseline = second.centre - first.centre
    side, other = np.linalg.svd(baseline[None])[2][1:]
    directions = [motion.rays @ side + 1j * (motion.rays @ other) for motion in (first, second)]
    middle = np.angle(directions[0].sum() + directions[1].sum())
    angles = [np.angle(direction * np.exp(-1j * middle)) for direction in directions]
    low, high = max(angle.min() for angle in angles), min(angle.max() for angle in angles)
    found = []
    for motion, angle in zip((first, second), angles, strict=True):
        (pixels,) = np.nonzero((angle >= low) & (angle < high))
        planes = ((angle[pixels] - low) / (high - low) * PLANES).astype(int).clip(max=PLANES - 1)
        summing = csr_array((np.ones(len(pixels), np.float32), (planes, pixels)), (PLANES, len(angle)))
        track = np.sqrt(gaussian_filter1d((summing @ motion.change.T).T, 1, axis=1))
        # How much moves depends on the point of view. Where it moves does not.
        found.append(track - gaussian_filter1d(track, BROAD, axis=1))
    return found


def best_delay(
    first: Float[np.ndarray, "_ planes"], second: Float[np.ndarray, "_ planes"]
) -> tuple[float, float] | None:
    """The delay in frames at which two tracks agree, and a weight. None unless one delay clearly does."""
    overlap = max(min(len(first), len(second)) // 2, MIN_FRAMES // 2)
    delays = range(overlap - len(first), len(second) - overlap + 1)
    scores = np.array([correlation(first[max(-delay, 0) :], second[max(delay, 0) :]) for delay in delays])
    if len(scores) < 3 or (best := int(scores.argmax())) in (0, len(scores) - 1):
        return None
    peaks = np.r_[True, scores[1:] >= scores[:-1]] & np.r_[scores[:-1] >= scores[1:], True]
    peaks[best] = False
    before, top, after = scores[best - 1 : best + 2]
    lead = top - scores[peaks].max(initial=0)
    if top < MIN_CORRELATION or lead < MIN_LEAD:
        return None
    return float(delays[best] + (after - before) / (2 * (2 * top - before - after))), float(lead * top**2)


def correlation(first: Float[np.ndarray, "_ planes"], second: Float[np.ndarray, "_ planes"]) -> float:
    """Return the correlation of two tracks over the steps that both have, less what stays the same in each plane."""
    steps = min(len(first), len(second))
    a, b = first[:steps] - first[:steps].mean(0), second[:steps] - second[:steps].mean(0)
    return float(np.vdot(a, b) / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-6))
