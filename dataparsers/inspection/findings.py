"""The checks that look at pictures, within a budget that does not grow with a capture's length."""

import json
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from dataparsers.agreement.matches import DECODERS, examined_pixels, find_pairs
from dataparsers.capture.capture import Capture, View
from dataparsers.capture.clock import SYNC_FILE
from dataparsers.capture.faults import find_faults
from dataparsers.files.matching import listing
from dataparsers.inspection.motion import MIN_FRAMES, measure_motion, motion_delays
from dataparsers.inspection.offsets import solve_offsets
from dataparsers.inspection.poses import check_poses
from dataparsers.inspection.problem import Problem
from dataparsers.layouts import OPENGL_LAYOUTS
from splatcore.errors import InputError
from splatcore.process.threads import in_parallel

MAX_RIG_VIEWS, MAX_STILLS = 128, 48
QUICK_VIEWS, QUICK_PIXELS = 32, 8_000_000  # about a second and a half on two cores
FEWEST_SYNC_FRAMES, MOST_SYNC_FRAMES = 24, 100
USUAL_PIXELS, MOST_PIXELS = 10**9, 3 * 10**9  # decoded over all cameras; the first takes a core about five seconds
OUT_OF_SYNC = 0.7  # frames
SYNC = "the sync"


@dataclass(frozen=True)
class Findings:
    checked: list[str]
    """What was compared and what could not be, a sentence each."""
    problems: list[Problem]
    unchecked: list[str] = field(default_factory=list)
    """What the checks could not vouch for, such as "the sync"."""

    def __add__(self, other: Findings) -> Findings:
        problems = [*dict.fromkeys(self.problems + other.problems)]
        return Findings(self.checked + other.checked, problems, self.unchecked + other.unchecked)

    def lines(self) -> list[str]:
        problems = [f"{'Error' if problem.fatal else 'Warning'}: {problem.message}" for problem in self.problems]
        return self.checked + problems


def examine(capture: Capture, sync_frames: int | None = None) -> Findings:
    poses = examine_poses(capture, 0)
    if any(problem.fatal for problem in poses.problems):
        return poses
    return poses + examine_pictures(capture) + examine_sync(capture, range(1), sync_frames)


def examine_pictures(capture: Capture) -> Findings:
    faults = find_faults(capture)
    return Findings(faults.checked, [*map(Problem, faults.found)], ["some pictures"] * (not faults.complete))


def _first_views(capture: Capture, count: int) -> list[View]:
    """Return copies of the views to check. Each has a decoder of its own, so a fit may read the capture meanwhile."""
    return [replace(view, media=deepcopy(view.media)) for view in capture.views[:count]]


def views_to_check(capture: Capture, quick: bool) -> int:
    if quick:
        return int(np.sum(np.cumsum([*map(examined_pixels, capture.views[:QUICK_VIEWS])]) <= QUICK_PIXELS))
    return min(len(capture.views), MAX_RIG_VIEWS if capture.frame_count > 1 else MAX_STILLS)


def examine_poses(capture: Capture, frame: int, quick: bool = False) -> Findings:
    """Check the poses against features that are matched between the pictures of one frame."""
    views = _first_views(capture, views_to_check(capture, quick))
    pairs = find_pairs(views, frame)
    problems = check_poses(views, pairs, opengl=capture.layout in OPENGL_LAYOUTS)
    compared = len({view for pair in pairs for view in pair.views})
    checked = [
        f"Poses were compared with the pictures in {compared} of {len(capture.views)} views."
        if pairs
        else "Poses could not be compared with the pictures: the views share too little detail."
    ]
    rest = len(capture.views) - compared
    return Findings(checked, problems, [f"the poses of {rest} of {len(capture.views)} views"] * bool(rest))


def examine_sync(capture: Capture, fitted: range, count: int | None = None) -> Findings:
    """Compare the cameras' clocks at the start of the frames that will be fitted."""
    views = _first_views(capture, MAX_RIG_VIEWS)
    if capture.frame_count < 2 or len(views) < 2:
        return Findings([], [])
    if count is None:
        cost = sum(view.media.size[0] * view.media.size[1] * view.step for view in views)
        count = min(int(np.clip(USUAL_PIXELS / cost, FEWEST_SYNC_FRAMES, MOST_SYNC_FRAMES)), capture.frame_count)
        # Beside fitting as many frames, decoding them costs nothing.
        if count * cost > MOST_PIXELS and count > len(fitted):
            return Findings(
                [f"Sync was not checked, to save time: packuv inspect --sync-frames {count} does."], [], [SYNC]
            )
    frames = range(capture.frame_count)[max(0, min(fitted.start, capture.frame_count - count)) :][:count]
    if len(frames) < MIN_FRAMES:
        return Findings([f"Sync was not checked, for that takes {MIN_FRAMES} frames."], [], [SYNC])
    try:
        motions = in_parallel(partial(measure_motion, frames=frames), views, most=DECODERS)
    except InputError as error:
        # The frames before the damage can still be fitted.
        return Findings([], [Problem(f"{error}; fitting stops there")])
    offsets = solve_offsets(len(views), motion_delays(motions))
    span = f"frames {frames.start}:{frames.stop}"
    if np.isnan(offsets).all():
        return Findings(
            [f"Sync could not be checked: the cameras see too little of the same motion in {span}."], [], [SYNC]
        )
    checked = [
        f"Sync was measured from motion in {span}, for {np.isfinite(offsets).sum()} of {len(capture.views)} cameras: "
        f"they lie within {np.nanmax(np.abs(offsets)):.1f} frames of the middle one."
    ]
    wrong = {
        view.name: offset for view, offset in zip(views, offsets.tolist(), strict=True) if abs(offset) > OUT_OF_SYNC
    }
    if not wrong:
        rest = len(capture.views) - np.isfinite(offsets).sum()
        return Findings(checked, [], [f"{SYNC} of {rest} of {len(capture.views)} cameras"] * bool(rest))
    named = listing([f"{name} by {offset:+.1f} frames" for name, offset in wrong.items()])
    seconds = {view.name: round(view.offset + wrong.get(view.name, 0) / capture.fps, 4) for view in capture.views}
    fix = json.dumps(seconds, ensure_ascii=False)
    return Findings(checked, [Problem(f"out of sync: {named}. To correct it, save this as {SYNC_FILE}: {fix}")])
