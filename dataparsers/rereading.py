"""A run's capture as today's readers give it, which may not be as the run's own release read it.

Corrections to the readers change colours, masks, clocks, splits and the last half pixel of a lens, and with them the
hash that a fit keeps of its photos. A run from before such a correction is matched to its capture by the cameras and
thumbnails in its record instead.
"""

from __future__ import annotations

import math
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from dataparsers.record import THUMBNAIL_PIXELS, CameraRecord, RecordedView
from splatcore.cameras.camera import Camera
from splatcore.cameras.lens import Lens
from splatcore.cameras.photo import resize_mask
from splatcore.errors import InputError
from splatcore.metrics.likeness import unexplained_share
from splatcore.process.threads import in_parallel

if TYPE_CHECKING:
    from dataparsers.capture.capture import Capture, View

POSE_TOLERANCE = 1e-3  # in radians, and of the cameras' spread
LENS_TOLERANCE = 0.02  # of the focal length
# The most of a thumbnail that may be unexplained. One camera's may show another moment, if its clock was corrected.
USUAL_UNEXPLAINED, MOST_UNEXPLAINED = 0.04, 0.2


def as_recorded(capture: Capture, record: CameraRecord) -> Capture:
    """Return the capture in the run's world and, if the run read it in an earlier way, with the run's own split."""
    capture = _moved(capture, record.origin)
    if not record.outdated:
        return capture
    found = _counterparts(capture, record)
    views = [replace(view, split=recorded.split) for recorded, view in found.items()]  # type: ignore[arg-type]
    unseen = [view for view in capture.views if view.split == "test" and view not in found.values()]
    return replace(capture, views=(*views, *unseen))


def require_same_capture(capture: Capture, record: CameraRecord, run: Path) -> None:
    """Refuse a capture whose training cameras, or their first pictures, are not those in the run's record."""
    capture = _moved(capture, record.origin)
    found, training = _counterparts(capture, record), record.views("train")
    other = f"The cameras or pictures of {capture.root} are not those that this run was fitted to"
    if missing := [recorded.name for recorded in training if recorded not in found]:
        raise InputError(f"{other}: it has no {missing[0]}.")
    views = [found[recorded] for recorded in training]
    shares = in_parallel(lambda recorded, view: _unexplained(recorded, view, record.frames[0]), training, views)
    known = [share for share in shares if not math.isnan(share)] or [1.0]
    if np.median(known) > USUAL_UNEXPLAINED or max(known) > MOST_UNEXPLAINED:
        raise InputError(f"{other}: {training[np.nan_to_num(shares).argmax()].name} shows something else.")
    for recorded, view in zip(training, views, strict=True):
        if not _same_pose(recorded.camera, view.camera, record):
            owner = next((each for each in capture.views if _same_pose(recorded.camera, each.camera, record)), None)
            cause = f"had the pose of {owner.name}" if owner else "had another pose than the capture now gives it"
            raise InputError(f"{run} was fitted to wrong poses: {view.name} {cause}. Fit the capture in a new run.")
        if not _same_lens(recorded.camera.lens, view.camera.lens):
            raise InputError(f"{other}: {view.name} has another lens. Fit the capture in a new run.")


def _moved(capture: Capture, origin: tuple[float, float, float]) -> Capture:
    """Return the capture about another origin."""
    if not (shift := np.subtract(capture.origin, origin)).any():
        return capture

    def moved(view: View) -> View:
        camera = view.camera
        return replace(view, camera=replace(camera, translation=camera.translation - camera.rotation @ shift))

    points = capture.points and replace(capture.points, positions=capture.points.positions + shift)
    return replace(capture, views=tuple(map(moved, capture.views)), points=points, origin=origin)


def _counterparts(capture: Capture, record: CameraRecord) -> dict[RecordedView, View]:
    """Pair recorded views, in their order, with the capture's: by name or, where that has changed, by pose."""
    named, found = {view.name: view for view in capture.views}, {}
    renamed = [named[name] for name in sorted(named.keys() - {recorded.name for recorded in record.recorded})]
    for recorded in record.recorded:
        if recorded.name in named:
            found[recorded] = named[recorded.name]
        elif view := next((each for each in renamed if _same_pose(recorded.camera, each.camera, record)), None):
            found[recorded] = view
            renamed.remove(view)
    return found


def _same_pose(before: Camera, now: Camera, record: CameraRecord) -> bool:
    """Quarter turns about the optical axis do not count, since a camera may be turned along with its picture."""
    roll = math.atan2(now.up @ before.rotation[0], now.up @ before.up)
    errors = (math.dist(before.forward, now.forward), record.world.scale * math.dist(before.centre, now.centre))
    return max(*errors, abs(math.remainder(roll, math.pi / 2))) < POSE_TOLERANCE


def _same_lens(before: Lens, now: Lens) -> bool:
    """Compare the lenses in a way that neither turning nor cropping their pictures evenly would change."""
    ours, theirs = (
        [*sorted([lens.fx, lens.fy]), math.hypot(lens.cx - lens.width / 2, lens.cy - lens.height / 2)]
        for lens in (before, now)
    )
    return before.model == now.model and np.allclose(ours, theirs, rtol=0, atol=max(1, LENS_TOLERANCE * ours[0]))


def _unexplained(recorded: RecordedView, view: View, frame: int) -> float:
    """Return the share of a thumbnail that the view's picture does not account for, turned or mirrored as suits it.

    Pixels that are now masked do not count, and nor do those that are clipped or transparent.
    """
    before, photo = recorded.thumbnail_pixels().numpy(), view.within(THUMBNAIL_PIXELS).photo(frame)
    counted = ~np.isin(photo.pixels.max(2), (0, 255)) & (True if photo.mask is None else photo.mask)
    counted &= True if photo.alpha is None else photo.alpha == 255
    picture, size, shares = np.dstack([photo.pixels, counted]), before.shape[1::-1], []
    for turned in (np.rot90(side, turns) for side in (picture, picture[:, ::-1]) for turns in range(4)):
        after = cv2.resize(np.ascontiguousarray(turned[..., :3]), size, interpolation=cv2.INTER_AREA)
        shares.append(unexplained_share(before, after, resize_mask(turned[..., 3] > 0, *size)))
        if not shares[-1] > USUAL_UNEXPLAINED:
            break
    return min(shares)
