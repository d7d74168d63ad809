"""Points that two cameras both see, found without their poses."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import cv2
import numpy as np
import torch
from jaxtyping import Float, Float32, Int

from dataparsers.capture.capture import View
from splatcore.cameras.lens import Lens
from splatcore.process.threads import in_parallel

PINHOLE_PIXELS, PANORAMA_PIXELS = 640 * 400, 1024 * 512
FEATURES, LEADING_FEATURES = 1000, 200  # the leading ones choose which pictures to compare
DECODERS = 8  # at once; each holds whole pictures
PARTNERS = 4
RATIO = 0.8  # Lowe's
MIN_INLIERS, MIN_INLIER_SHARE = 20, 0.4
INLIER_PIXELS = 1.5
SIDEWAYS = 0.3  # rays with a smaller |z| are too far out on the image plane for RANSAC


@dataclass(frozen=True)
class Features:
    pixels: Float[np.ndarray, "n 2"]
    descriptors: Float32[np.ndarray, "n 128"]


@dataclass(frozen=True)
class Pair:
    """Matches between two views, as unit rays in each camera's own frame."""

    views: tuple[int, int]
    rays: tuple[Float[np.ndarray, "n 3"], Float[np.ndarray, "n 3"]]
    explained: int
    """How many of them the best relative pose explains."""
    pixel: float
    """The angle that one pixel covers, in radians."""


def unit_rays(lens: Lens, pixels: Float[np.ndarray, "... 2"]) -> Float[np.ndarray, "... 3"]:
    rays = lens.rays(torch.from_numpy(pixels)).numpy()
    return rays / np.linalg.norm(rays, axis=-1, keepdims=True)


def examined_pixels(view: View) -> int:
    lens = view.camera.lens
    return min(lens.width * lens.height, PANORAMA_PIXELS if lens.panoramic else PINHOLE_PIXELS)


def find_features(view: View, frame: int) -> tuple[Features, Lens]:
    """A small picture's features, and the lens that their pixels belong to."""
    small = view.within(examined_pixels(view))
    grey = cv2.cvtColor(small.preview(frame), cv2.COLOR_RGB2GRAY)
    view.media.close()
    mask = np.ones_like(grey) if small.mask is None else small.mask.astype(np.uint8)
    return describe(grey, mask, most=FEATURES, contrast=0.02), small.camera.lens


def describe(grey: np.ndarray, mask: np.ndarray, *, most: int, contrast: float) -> Features:
    """RootSIFT features, the strongest first."""
    points, descriptors = cv2.SIFT.create(most, contrastThreshold=contrast).detectAndCompute(grey, mask)
    order = np.argsort([-point.response for point in points])
    pixels = np.reshape([point.pt for point in points], (-1, 2))[order] + 0.5
    found = np.asarray(descriptors, np.float32)[order] if len(points) else np.zeros((0, 128), np.float32)
    return Features(pixels, np.sqrt(found / found.sum(1, keepdims=True).clip(1)))


def match(first: Features, second: Features, most: int) -> tuple[Int[np.ndarray, "n"], Int[np.ndarray, "n"]]:
    """Mutual nearest neighbours that are distinct. Those that stay put, such as a logo or a tripod, are dropped."""
    similarity = first.descriptors[:most] @ second.descriptors[:most].T
    if min(similarity.shape) < 2:
        return np.zeros(0, int), np.zeros(0, int)
    rows, columns = np.arange(len(similarity)), similarity.argmax(1)
    best = similarity[rows, columns]
    mutual = best >= similarity.max(0)[columns]
    similarity[rows, columns] = -1
    distinct = 1 - best < RATIO**2 * (1 - similarity.max(1))
    moved = np.abs(first.pixels[rows] - second.pixels[columns]).max(1) > INLIER_PIXELS
    kept = mutual & distinct & moved
    return rows[kept], columns[kept]


def match_counts(cameras: Sequence[Sequence[Features]], most: int) -> Float[np.ndarray, "cameras cameras"]:
    """Count the matches between each two cameras, summed over their pictures of the same moments."""
    counts = np.zeros((len(cameras), len(cameras)))
    for i, j in combinations(range(len(cameras)), 2):
        moments = zip(cameras[i], cameras[j], strict=True)
        counts[i, j] = counts[j, i] = sum(len(match(first, second, most)[0]) for first, second in moments)
    return counts


def find_pairs(views: Sequence[View], frame: int) -> list[Pair]:
    """Pair each view with those that look most like it, where some relative pose explains their matches."""
    features, lenses = zip(*in_parallel(partial(find_features, frame=frame), views, most=DECODERS), strict=True)
    likeness = match_counts([[picture] for picture in features], LEADING_FEATURES)
    partners = np.argsort(-likeness, axis=1, kind="stable")[:, :PARTNERS].tolist()
    chosen = sorted({(min(i, j), max(i, j)) for i, row in enumerate(partners) for j in row if i != j})
    return [pair for pair in in_parallel(partial(verified, features=features, lenses=lenses), chosen) if pair]


def verified(views: tuple[int, int], features: Sequence[Features], lenses: Sequence[Lens]) -> Pair | None:
    (first, first_lens), (second, second_lens) = ((features[view], lenses[view]) for view in views)
    rows, columns = match(first, second, FEATURES)
    a, b = unit_rays(first_lens, first.pixels[rows]), unit_rays(second_lens, second.pixels[columns])
    usable = (np.abs(a[:, 2]) > SIDEWAYS) & (np.abs(b[:, 2]) > SIDEWAYS)
    a, b, pixel = a[usable], b[usable], 1 / min(first_lens.fx, second_lens.fx)
    if len(a) < MIN_INLIERS:
        return None
    # The epipolar constraint ignores a ray's sign, so rays behind a panorama can use the image plane too.
    planes = a[:, :2] / a[:, 2:], b[:, :2] / b[:, 2:]
    _, inliers = cv2.findEssentialMat(*planes, np.eye(3), cv2.USAC_DEFAULT, 0.99, INLIER_PIXELS * pixel, 300)
    explained = 0 if inliers is None else int(np.count_nonzero(inliers))
    return Pair(views, (a, b), explained, pixel) if explained >= max(MIN_INLIERS, MIN_INLIER_SHARE * len(a)) else None
