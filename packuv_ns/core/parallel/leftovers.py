"""Checking what an earlier run left in a parallel fit's folder, before any of it is built on."""

import json
import warnings
from contextlib import closing
from pathlib import Path

from packuv_ns.core.fit.recorder import read_log
from packuv_ns.core.format.container import Container
from packuv_ns.core.format.reader import Reader
from packuv_ns.core.parallel.segments import Job
from splatcore.errors import InputError
from splatcore.io.storage import check_state


def is_complete(job: Job, scene: Path) -> bool:
    """Say whether the scene file has every frame. A damaged one has not, if the segments can mend it."""
    try:
        with closing(Container(scene)) as container:
            if not container.whole or container.length < len(job.clip.frames):
                return False
            Reader(container).check(range(container.length))
    except InputError as error:
        if job.first_part.exists() or not scene.exists():
            return False
        raise InputError(f"{error} Its segments are gone, so delete it to fit the clip again.") from None
    return True


def check_leftovers(job: Job) -> None:
    """Refuse keyframes and segments that are damaged, or whose first or newest frame was fitted to other photos.

    A damaged segment whose keyframe is still there is deleted instead, and so fitted again.
    """
    if not job.first_part.exists():
        return
    advice = f"Put back a copy of it, or delete {job.folder} to fit the clip again."
    for keyframe in job.folder.glob("[0-9]*.pt"):
        check_state(keyframe, advice)
    ends = []
    for part in [job.first_part, *job.finished()]:
        try:
            ends.append(_checked_end(part, job.clip.frames))
        except InputError as error:
            if part == job.first_part or not job.keyframe(int(part.stem)).exists():
                raise InputError(f"{error} {advice}") from None
            warnings.warn(f"{error} That segment is fitted again.", stacklevel=1)
            part.unlink()
    for end in () if job.clip.reread else {ends[0], ends[-1]}:
        job.clip.same_photos(*end)


def _checked_end(part: Path, frames: range) -> tuple[int, str]:
    """Check a part's files, and return the number of its last frame and the digest of that frame's photos."""
    reports, note = read_log(part), part.with_suffix(".json")
    try:
        last, photos = json.loads(note.read_bytes())
    except OSError, ValueError, TypeError:
        raise InputError(f"{note} is missing or damaged.") from None
    start = frames.index(int(part.stem)) + 1 if part.stem.isdigit() else 0
    places = range(start, start + len(reports))
    with closing(Container(part)) as container:
        indices = [report.index for report in reports]
        if not container.whole or indices != [*frames[start : places.stop]] or indices[-1:] != [last]:
            raise InputError(f"{part} or its log is cut short.")
        Reader(container).check(places)
    return last, photos
