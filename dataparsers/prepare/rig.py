"""`packuv prepare`: time offsets and poses for a folder of videos."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from jaxtyping import Float
from tyro.conf import Positional

from dataparsers.formats.capture import View
from dataparsers.formats.clock import SYNC_FILE, synchronize
from dataparsers.formats.files import is_video
from dataparsers.formats.footage import advice, check_stitched
from dataparsers.formats.matching import listing
from dataparsers.formats.media import size_within
from dataparsers.formats.video import Video
from dataparsers.inspection.motion import MIN_FRAMES, measure_motion, motion_delays
from dataparsers.inspection.offsets import Delay, solve_offsets
from dataparsers.prepare.audio import sound_delays
from dataparsers.prepare.neighbours import likely_pairs
from dataparsers.prepare.output import Source, new_capture, report, write_capture
from dataparsers.prepare.solve import MIN_VIEWS, Picture, Solution, solve_cameras
from splatcore.errors import InputError

SOLVE_PIXELS = 1920 * 1088
MOTION_SECONDS = 20  # from the start of each video; they must share half of it
MAX_TURNS, SETTLED = 3, 1.0  # offsets that change by less than this many frames leave the poses as they are
SOUND_WEIGHT = 100  # against a delay from motion, whose weight is below 1


def prepare_rig(src: Positional[Path], out: Positional[Path]) -> None:
    """Make a capture from the videos of fixed cameras: find their time offsets, and solve their poses and lenses.

    Args:
        src: A folder with a video from each camera. It is not changed, and the capture refers to its files.
        out: A new or empty folder for the capture.
    """
    source, out = Source(src), out.expanduser().resolve()
    if len(source.files) < 2 or not is_video(source.files[0]):
        raise InputError(f"{source.path}: it lacks videos from several cameras; {advice(source.path)}")
    if len(source.files) < MIN_VIEWS:
        raise InputError(f"{source.path}: lenses can be solved only from {MIN_VIEWS} or more cameras; calibrate these")
    videos = [Video(file) for file in source.files]
    for video in videos:
        check_stitched(video)
    source.check_masks(videos)
    fps = min(video.fps for video in videos)
    with new_capture(source, out) as folder:
        print(f"Comparing the sound of {len(videos)} videos.", flush=True)
        delays = [replace(delay, weight=SOUND_WEIGHT) for delay in sound_delays(videos, fps)]
        heard = solve_offsets(len(videos), delays)
        offsets, solution = solve_in_turns(source, videos, delays, fps)
        views = {
            index: replace(view, offset=float(np.nan_to_num(offsets[index])) / fps)
            for index, view in posed_views(source, videos, solution).items()
        }
        synchronize(list(views.values()))
        write_capture(folder, source, list(views.values()), solution)
        seconds = {view.name: round(view.offset, 5) for view in views.values()}
        (folder / SYNC_FILE).write_text(json.dumps(seconds, indent=1, ensure_ascii=False), "utf-8")
    for index, view in views.items():
        found = f"offset {offsets[index]:+.2f} frames, from {'motion' if np.isnan(heard[index]) else 'sound'}"
        unknown = f"no offset found, so it is taken as 0; correct it in {SYNC_FILE}"
        print(f"{view.name}: {unknown if np.isnan(offsets[index]) else found}")
    report("packuv", out, [file.name for file in source.files], solution)


def solve_in_turns(
    source: Source, videos: Sequence[Video], heard: list[Delay], fps: float
) -> tuple[Float[np.ndarray, "videos"], Solution]:
    """Offsets in frames, and poses. Motion needs poses to tell offsets, and wrong offsets bend the poses."""
    offsets = solve_offsets(len(videos), heard)
    unheard = np.isnan(offsets)
    for _ in range(MAX_TURNS):
        solution = solve_moment(source, videos, offsets / fps)
        if not unheard[list(solution.cameras)].any():
            break
        print("Sound does not place every camera in time, so comparing their motion.", flush=True)
        seen = delays_from_motion(posed_views(source, videos, solution), fps)
        before, offsets = offsets, solve_offsets(len(videos), heard + seen)
        if np.ptp((np.nan_to_num(offsets) - np.nan_to_num(before))[list(solution.cameras)]) < SETTLED:
            break
    return offsets, solution


def solve_moment(source: Source, videos: Sequence[Video], offsets: Float[np.ndarray, "videos"]) -> Solution:
    """Solve the cameras from one moment shortly after all have started. Offsets are in seconds, or NaN."""
    starts = -np.nan_to_num(offsets)
    shared = min(start + (video.frame_count - 1) / video.fps for start, video in zip(starts, videos, strict=True))
    # A camera shakes, and finds its exposure, just after it is started.
    wait = np.clip((shared - starts.max()) / 2, 0, MOTION_SECONDS / 2)
    moments = (starts.max() + wait - starts).tolist()

    def picture(index: int) -> Picture:
        video = videos[index]
        position = min(moments[index] * video.fps, video.frame_count - 1)
        pixels = video.preview(position, size_within(video.size, SOLVE_PIXELS))
        video.close()
        return pixels, source.masks[source.names[index]]

    print("Solving the cameras.", flush=True)
    pairs = likely_pairs(videos, [moment - wait / 2 for moment in moments])
    solution = solve_cameras(map(picture, range(len(videos))), pairs, panoramic=False)
    if not solution.cameras:
        raise InputError(
            f"{source.path}: {listing([file.name for file in source.files])} failed to register; "
            "neighbouring cameras must see much of the same detailed scene, from within about 30° of each other"
        )
    return solution


def posed_views(source: Source, videos: Sequence[Video], solution: Solution) -> dict[int, View]:
    views = {}
    for index, (camera, distortion) in solution.cameras.items():
        name, video = source.names[index], videos[index]
        views[index] = View(name, camera.resized(*video.size), video, "train", distortion, source.masks[name])
    return views


def delays_from_motion(views: dict[int, View], fps: float) -> list[Delay]:
    motions = {}
    for index, view in views.items():
        step = (view.media.fps or fps) / fps
        count = min(int((view.media.frame_count - 1) / step) + 1, round(MOTION_SECONDS * fps))
        if count >= MIN_FRAMES:
            motions[index] = measure_motion(replace(view, step=step), range(count))
    places = list(motions)
    delays = motion_delays(list(motions.values())) if motions else []
    return [replace(delay, first=places[delay.first], second=places[delay.second]) for delay in delays]
