"""Which frames of a moving 360° video to keep: evenly spaced by how far the scene moves, and sharp."""

import math

import cv2
import numpy as np
from jaxtyping import Float
from scipy.ndimage import maximum_filter1d

from dataparsers.media.source import Film
from splatcore.cameras.photo import size_within

CANDIDATES_A_SECOND, MIN_CANDIDATES = 10, 300
SHARPNESS_PIXELS, FLOW_SIZE = 1024 * 512, (256, 128)
SPACING = math.radians(3)  # how far the scene moves between kept frames, if the limit on their number allows
STANDING = math.radians(0.03)  # less is noise
MIN_FRAMES = 16
BLURRED, NEARBY = 0.5, 5  # under this share of the best sharpness among this many candidates


def choose_frames(video: Film, most: int) -> list[int]:
    stride = max(1, min(round(video.fps / CANDIDATES_A_SECOND), video.frame_count // MIN_CANDIDATES))
    candidates = range(0, video.frame_count, stride)
    sharpness, travelled = sharpness_and_travel(video, candidates)
    count = min(most, max(MIN_FRAMES, round(travelled[-1] / SPACING)))
    place = travelled / max(travelled[-1], STANDING) * (count - 1)
    stretch = place.round()
    usable = sharpness >= BLURRED * maximum_filter1d(sharpness, NEARBY)
    # Of two equally sharp frames, the one nearer the middle of its stretch keeps the spacing even.
    score = sharpness * (1 - np.abs(place - stretch) / 2)
    members = (np.flatnonzero(usable & (stretch == number)) for number in np.unique(stretch[usable]))
    return [candidates[own[score[own].argmax()]] for own in members]


def sharpness_and_travel(video: Film, frames: range) -> tuple[Float[np.ndarray, "n"], Float[np.ndarray, "n"]]:
    """Each frame's sharpness, and the angle through which the scene has moved by then. The poles do not count."""
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    sharpness, moves, before = [], [], None
    for frame in frames:
        grey = cv2.cvtColor(video.preview(frame, size_within(video.size, SHARPNESS_PIXELS)), cv2.COLOR_RGB2GRAY)
        sharpness.append(float(cv2.Laplacian(around_horizon(grey), cv2.CV_32F).var()))
        after, angle = cv2.resize(grey, FLOW_SIZE, interpolation=cv2.INTER_AREA), 0.0
        if before is not None:
            shifts = around_horizon(flow.calc(before, after, np.zeros((*after.shape, 2), np.float32)))
            # Turning on the spot shifts everything alike, and shows nothing new.
            parallax = np.linalg.norm(shifts - np.median(shifts, axis=(0, 1)), axis=-1)
            angle = float(np.median(parallax)) * math.tau / FLOW_SIZE[0]
        moves.append(angle if angle > STANDING else 0.0)
        before = after
    return np.array(sharpness), np.cumsum(moves)


def around_horizon(picture: np.ndarray) -> np.ndarray:
    return picture[len(picture) // 4 : len(picture) - len(picture) // 4]
