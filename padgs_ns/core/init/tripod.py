"""Finding what travels with the camera: the tripod, or the person who holds it.

Its edges stay on the same pixels in every panorama. So do the edges of a corridor along which the
camera moves, but those are also where the poses say that they should be.
"""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
import torch
from jaxtyping import Float

from splatcore.cameras.camera import Camera
from splatcore.cameras.photo import Mask, Photo, resize_mask
from splatcore.cameras.spacing import separation, spread
from splatcore.init.stereo import sample

WIDTH, HEIGHT = 512, 256
TOP = 140  # the first row searched, 8° below the horizon: what is far away keeps still too
PANORAMAS = (5, 16)  # the fewest that can tell, and the most that are compared
MIN_CONTRAST = 0.03  # log brightness a pixel
MIN_COHERENCE = 0.8  # the length of the mean gradient, over the mean of its length
DEPTHS = np.geomspace(0.3, 12, 14)  # times the gap between two cameras
UNEXPLAINED = 0.5  # An edge that agrees less than this with a neighbour's, at every depth, is not in the scene.
MIN_EVIDENCE = (30, 0.1)  # unexplained pixels in an outline: their number and their share
MARGIN = 3  # pixels

Picture = Float[np.ndarray, "height width"]


def find_tripod(photos: Sequence[Photo]) -> Mask | None:
    """The pixels that are clear of it, or None if nothing travels with the camera."""
    panoramas = [photo for photo in photos if photo.camera.lens.panoramic]
    if len(panoramas) < PANORAMAS[0]:
        return None
    chosen = [panoramas[index] for index in spread([photo.camera for photo in panoramas], PANORAMAS[1])]
    if len(chosen) < PANORAMAS[0]:
        return None
    pictures, cameras = [_log_brightness(photo) for photo in chosen], [p.camera.resized(WIDTH, HEIGHT) for p in chosen]
    gradients = np.stack([_gradient(picture) for picture in pictures])
    strength, mean = np.linalg.norm(gradients, axis=1).mean(0), np.linalg.norm(gradients.mean(0), axis=0)
    fixed = (mean > MIN_CONTRAST) & (mean > MIN_COHERENCE * strength)
    fixed[:TOP] = False
    if fixed.sum() < MIN_EVIDENCE[0]:
        return None
    outlines = cv2.connectedComponents(_grown(fixed, 1).astype(np.uint8))[1][fixed]
    evidence = np.bincount(outlines, _explained(pictures, cameras, fixed) < UNEXPLAINED)
    fixed[fixed] = ((evidence >= MIN_EVIDENCE[0]) & (evidence >= MIN_EVIDENCE[1] * np.bincount(outlines)))[outlines]
    # Whatever it is stands below the camera, so it also hides what lies between its outline and the nadir.
    return ~_grown(np.logical_or.accumulate(fixed), MARGIN) if fixed.any() else None


def without_tripod(photo: Photo, clear: Mask | None) -> Photo:
    lens = photo.camera.lens
    if clear is None or not lens.panoramic:
        return photo
    mask = resize_mask(clear, lens.width, lens.height)
    return replace(photo, mask=mask if photo.mask is None else mask & photo.mask)


def _log_brightness(photo: Photo) -> Picture:
    """Exposure only adds to it. NaN behind the mask, and where the photo is transparent."""
    grey = cv2.resize(cv2.cvtColor(photo.pixels, cv2.COLOR_RGB2GRAY), (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
    picture = np.log(grey.astype(np.float32) + 16)
    if (surfaces := photo.surfaces) is not None:
        picture[~resize_mask(surfaces, WIDTH, HEIGHT)] = np.nan
    return cv2.GaussianBlur(picture, (5, 5), 1)


def _gradient(picture: Picture) -> Float[np.ndarray, "2 height width"]:
    return np.nan_to_num(np.stack(np.gradient(picture)[::-1]))


def _grown(mask: Mask, margin: int) -> Mask:
    """Across the seam too."""
    padded = np.pad(mask.astype(np.uint8), ((0, 0), (margin, margin)), "wrap")
    return cv2.dilate(padded, np.ones((2 * margin + 1,) * 2, np.uint8))[:, margin:-margin] > 0


def _explained(pictures: Sequence[Picture], cameras: Sequence[Camera], edges: Mask) -> Float[np.ndarray, "edges"]:
    """How well a neighbour shows the same edge at the best depth, up to 1: the median over the panoramas."""
    steps = torch.tensor([[1.0, 0], [0, 1], [-1, 0], [0, -1]])[:, None]
    pixels = torch.tensor(np.argwhere(edges)[:, ::-1] + 0.5, dtype=torch.float32) + steps
    found = []
    for index, (picture, camera) in enumerate(zip(pictures, cameras, strict=True)):
        others = np.argsort(separation(cameras, index))[:2]
        gap = np.linalg.norm(cameras[others[0]].centre - camera.centre)
        points = camera.unproject(pixels, torch.tensor(gap * DEPTHS, dtype=torch.float32)[:, None, None])
        own, agreement = _gradient(picture)[:, edges], []
        for other in others:
            seen = sample(torch.from_numpy(pictures[other])[None], cameras[other], points)[0][0].numpy()
            theirs = np.nan_to_num(seen[:, :2] - seen[:, 2:]) / 2
            agreement.append(2 * (own * theirs).sum(1) / (np.square(own).sum(0) + np.square(theirs).sum(1) + 1e-9))
        found.append(np.mean(agreement, 0).max(0))
    return np.asarray(np.median(found, 0))
