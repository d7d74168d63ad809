"""Which cameras of a rig stand near each other, judged by how alike the moving subject looks to them.

The background can mislead: a dome or a studio looks the same in several directions, and matching those folds the rig
onto itself.
"""

from collections.abc import Sequence
from itertools import combinations

import cv2
import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree

from dataparsers.agreement.matches import DECODERS, PINHOLE_PIXELS, Features, describe, match_counts
from dataparsers.media.source import Film
from splatcore.cameras.photo import size_within
from splatcore.process.threads import in_parallel

NEIGHBOURS, SMALL_RIG = 4, 12
MOMENTS, SECONDS = 8, 4.0
FOREGROUND = 15  # levels of 255 from the median picture
FEATURES = 500
# A camera that lacks this evidence is matched with as many as in a small rig, chosen by their whole pictures.
MIN_MATCHES, MIN_LEAD = 40, 2


def likely_pairs(videos: Sequence[Film], starts: Sequence[float]) -> list[tuple[int, int]]:
    """The pairs of videos that are worth matching. `starts` gives one moment in each video's own seconds."""
    everyone = list(combinations(range(len(videos)), 2))
    if len(videos) <= SMALL_RIG:
        return everyone
    left = min((video.frame_count - 1) / video.fps - start for video, start in zip(videos, starts, strict=True))
    times = np.linspace(0, np.clip(left, 0, SECONDS), MOMENTS)
    subjects = in_parallel(subject_features, videos, [start + times for start in starts], most=DECODERS)
    likeness = match_counts(subjects, FEATURES)
    lacking = likeness.max(1) < np.maximum(MIN_MATCHES, MIN_LEAD * np.median(likeness, axis=1))
    chosen = _closest(likeness, NEIGHBOURS)
    if lacking.any():
        backgrounds = match_counts(in_parallel(whole_features, videos, starts, most=DECODERS), FEATURES)
        chosen[lacking] |= _closest(backgrounds, SMALL_RIG - 1)[lacking]
    return [(i, j) for i, j in everyone if chosen[i, j] or chosen[j, i]]


def _closest(likeness: np.ndarray, count: int) -> np.ndarray:
    """For each camera, the most alike, and those that keep the rig in one piece."""
    tree = minimum_spanning_tree(-likeness).toarray() != 0
    np.put_along_axis(chosen := tree | tree.T, np.argsort(-likeness, axis=1)[:, :count], True, axis=1)
    return np.asarray(chosen)


def _grey(video: Film, seconds: np.ndarray) -> list[np.ndarray]:
    size, positions = size_within(video.size, PINHOLE_PIXELS), np.minimum(seconds * video.fps, video.frame_count - 1)
    pictures = [cv2.cvtColor(video.preview(position, size), cv2.COLOR_RGB2GRAY) for position in positions.tolist()]
    video.close()
    return pictures


def whole_features(video: Film, second: float) -> list[Features]:
    (picture,) = _grey(video, np.array([second]))
    return [describe(picture, np.ones_like(picture), most=FEATURES, contrast=0.01)]


def subject_features(video: Film, seconds: np.ndarray) -> list[Features]:
    pictures = _grey(video, seconds)
    background = np.median(pictures, axis=0)
    masks = [(np.abs(picture - background) > FOREGROUND).astype(np.uint8) for picture in pictures]
    return [
        # OpenCV keeps the strongest features before it applies the mask, so their number is left open.
        describe(picture, cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((9, 9), np.uint8)), most=0, contrast=0.01)
        for picture, mask in zip(pictures, masks, strict=True)
    ]
