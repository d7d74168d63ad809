"""The checks that look at pictures, within a budget that does not grow with a capture's length."""

from __future__ import annotations

import json
from dataclasses import dataclass

import numpy as np

from dataparsers.formats.capture import Capture, View
from dataparsers.formats.clock import SYNC_FILE
from dataparsers.formats.layouts import OPENGL_LAYOUTS
from dataparsers.formats.matching import listing
from dataparsers.inspection.matches import find_pairs
from dataparsers.inspection.motion import MIN_FRAMES, measure_motion, motion_delays
from dataparsers.inspection.offsets import solve_offsets
from dataparsers.inspection.poses import check_poses
from dataparsers.inspection.problem import Problem
from splatcore.errors import InputError

MAX_RIG_VIEWS, MAX_STILLS = 128, 48
FEWEST_SYNC_FRAMES, MOST_SYNC_FRAMES = 24, 100
USUAL_PIXELS, MOST_PIXELS = 10**9, 3 * 10**9  # decoded over all cameras; the first takes a core about five seconds
OUT_OF_SYNC = 0.7  # frames


@dataclass(frozen=True)
class Findings:
    checked: list[str]
    """What was compared and what could not be, a sentence each."""
    problems: list[Problem]


def examine(capture: Capture, fitted: range = range(1), sync_frames: int | None = None) -> Findings:
    """Compare the poses and the cameras' clocks with the pictures at the start of the frames that will be fitted."""
    video = capture.frame_count > 1
    views = capture.views[: MAX_RIG_VIEWS if video else MAX_STILLS]
    pairs = find_pairs(views, fitted.start)
    problems = check_poses(views, pairs, opengl=capture.layout in OPENGL_LAYOUTS)
    compared = len({view for pair in pairs for view in pair.views})
    checked = [
        f"Poses were compared with the pictures in {compared} of {len(capture.views)} views."
        if pairs
        else "Poses could not be compared with the pictures: the views share too little detail."
    ]
    if not video or len(views) < 2 or any(problem.fatal for problem in problems):
        return Findings(checked, problems)
    sync = examine_sync(capture, views, fitted, sync_frames)
    return Findings(checked + sync.checked, problems + sync.problems)


def examine_sync(capture: Capture, views: tuple[View, ...], fitted: range, count: int | None) -> Findings:
    if count is None:
        cost = sum(view.media.size[0] * view.media.size[1] * view.step for view in views)
        count = min(int(np.clip(USUAL_PIXELS / cost, FEWEST_SYNC_FRAMES, MOST_SYNC_FRAMES)), capture.frame_count)
        # Beside fitting as many frames, decoding them costs nothing.
        if count * cost > MOST_PIXELS and count > len(fitted):
            return Findings([f"Sync was not checked, to save time: packuv inspect --sync-frames {count} does."], [])
    frames = range(capture.frame_count)[max(0, min(fitted.start, capture.frame_count - count)) :][:count]
    if len(frames) < MIN_FRAMES:
        return Findings([f"Sync was not checked, for that takes {MIN_FRAMES} frames."], [])
    try:
        motions = [measure_motion(view, frames) for view in views]
    except InputError as error:
        # The frames before the damage can still be fitted.
        return Findings([], [Problem(f"{error}; fitting stops there")])
    offsets = solve_offsets(len(views), motion_delays(motions))
    span = f"frames {frames.start}:{frames.stop}"
    if np.isnan(offsets).all():
        return Findings([f"Sync could not be checked: the cameras see too little of the same motion in {span}."], [])
    checked = [
        f"Sync was measured from motion in {span}, for {np.isfinite(offsets).sum()} of {len(capture.views)} cameras: "
        f"they lie within {np.nanmax(np.abs(offsets)):.1f} frames of the middle one."
    ]
    wrong = {view: offset for view, offset in zip(views, offsets.tolist(), strict=True) if abs(offset) > OUT_OF_SYNC}
    if not wrong:
        return Findings(checked, [])
    named = listing([f"{view.name} by {offset:+.1f} frames" for view, offset in wrong.items()])
    seconds = {view.name: round(view.offset + wrong.get(view, 0) / capture.fps, 4) for view in capture.views}
    fix = json.dumps(seconds, ensure_ascii=False)
    return Findings(checked, [Problem(f"out of sync: {named}. To correct it, save this as {SYNC_FILE}: {fix}")])
