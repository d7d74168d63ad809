"""`packuv prepare`: time offsets and poses for a folder of videos."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
from tyro.conf import Positional

from dataparsers.capture.clock import SYNC_FILE, synchronize
from dataparsers.capture.footage import advice, check_stitched, is_panoramic, wraps_around
from dataparsers.files.matching import listing
from dataparsers.files.paths import is_video
from dataparsers.media.source import Film, open_chapters
from dataparsers.prepare.alternation import Rig
from dataparsers.prepare.output import Source, new_capture, report, write_capture
from dataparsers.prepare.solve import MIN_VIEWS
from splatcore.errors import InputError


def prepare_rig(src: Positional[Path], out: Positional[Path]) -> None:
    """Make a capture from the videos of fixed cameras: find their time offsets, and solve their poses and lenses.

    Args:
        src: A folder with a video from each camera. It is not changed, and the capture refers to its files.
        out: A new or empty folder for the capture.
    """
    source, out = Source(src), out.expanduser().resolve()
    videos = open_videos(source)
    with new_capture(source, out) as folder:
        print(f"Comparing the sound of {len(videos)} videos.", flush=True)
        rig = Rig(source, videos)
        best = rig.solve()
        # Neither its pose nor its offset can be trusted.
        lost = [index for index in best.unconfirmed if np.isnan(rig.heard[index])]
        solution = replace(best.solution, cameras={i: c for i, c in best.solution.cameras.items() if i not in lost})
        if not solution.cameras:
            raise InputError(
                f"{source.path}: {listing([file.name for file in source.files])} failed to register; "
                "neighbouring cameras must see much of the same detailed scene, from within about 30° of each other"
            )
        seconds = (np.nan_to_num(best.offsets) / rig.fps).round(5).tolist()
        views = [replace(view, offset=seconds[index]) for index, view in rig.views(solution).items()]
        synchronize(views)
        write_capture(folder, source, views, solution)
        offsets = {view.name: view.offset for view in views}
        (folder / SYNC_FILE).write_text(json.dumps(offsets, indent=1, ensure_ascii=False), "utf-8")
    for index in solution.cameras:
        found = f"offset {best.offsets[index]:+.2f} frames, from {'motion' if np.isnan(rig.heard[index]) else 'sound'}"
        unknown = f"no offset found, so it is taken as 0; correct it in {SYNC_FILE}"
        warning = "; its motion agrees with no other camera's, so its pose may be wrong" * (index in best.unconfirmed)
        print(f"{source.names[index]}: {unknown if np.isnan(best.offsets[index]) else found}{warning}")
    report("packuv", out, [file.name for file in source.files], solution, source.notes)


def open_videos(source: Source) -> list[Film]:
    if len(source.files) < 2 or not is_video(source.files[0]):
        raise InputError(f"{source.path}: it lacks videos from several cameras; {advice(source.path)}")
    videos = [open_chapters(track.files) for track in source.tracks]
    for video in videos:
        check_stitched(video)
        if is_panoramic(video) and wraps_around(video):
            raise InputError(f"{video.path}: it is a 360° video, which padgs prepare takes")
    if len(videos) < MIN_VIEWS:
        raise InputError(f"{source.path}: solving lenses takes {MIN_VIEWS} or more cameras; two need a calibration")
    source.check_masks(videos)
    return videos
