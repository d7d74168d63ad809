"""A search for the pictures that a fit would do without, in a time that does not grow with a capture's length."""

from collections import defaultdict
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from itertools import groupby

import numpy as np

from dataparsers.capture.capture import Capture, View
from dataparsers.files.matching import listing
from dataparsers.media.chapters import Chapters
from dataparsers.media.pixels import AbsentPicture
from dataparsers.media.video import Video
from splatcore.errors import InputError
from splatcore.process.threads import in_parallel

PIXELS = 5 * 10**8  # decoded over all cameras, which takes a core five to ten seconds
LEAST_PIXELS = 100_000  # A smaller picture takes about as long.
BYTES = 2**30  # read over all cameras, for the timestamps of videos that have no index
MOST_DROPOUTS = 5  # are looked at in each video
DECODERS = 4


@dataclass(frozen=True)
class PictureFaults:
    """Sentences for the user, without full stops in `found`."""

    found: list[str]
    """Each names pictures that are damaged, dropped from a video, or black."""
    checked: list[str]
    """What was looked at, and what was not."""
    complete: bool
    """Whether that was every picture."""


def find_faults(capture: Capture, pixels: int = PIXELS) -> PictureFaults:
    """Decode about so many pixels from the start of the capture, and look for dropouts in all of each video."""
    costs = np.cumsum(
        [max(view.media.size[0] * view.media.size[1], LEAST_PIXELS) * view.step for view in capture.views]
    )
    views = capture.views[: max(1, int(np.sum(costs <= pixels)))]
    frames = int(np.clip(pixels // costs[-1], 1, capture.frame_count))
    search = partial(_search, frames=range(capture.frame_count), first=frames, most_bytes=BYTES / len(views))
    faults, timed = zip(*in_parallel(search, views, most=DECODERS), strict=True)
    found = [line for lines in faults for line in lines]
    if (len(views), frames) == (len(capture.views), capture.frame_count):
        return PictureFaults(found, ["Every picture was checked for damage, dropouts and blackness."], True)
    span = f"frames 0:{frames} of {capture.frame_count}, in " if capture.frame_count > 1 else ""
    checked = [
        f"Pictures were checked for damage and blackness only in {span}{len(views)} of {len(capture.views)} views; "
        "a fit names any others as it meets them."
    ]
    if untimed := [view.name for view, done in zip(views, timed, strict=True) if not done]:
        checked.append(f"Later dropouts were not looked for in {listing(untimed)}.")
    return PictureFaults(found, checked, False)


def _search(view: View, frames: range, first: int, most_bytes: float) -> tuple[list[str], bool]:
    """Return the faults in a view's first frames and at its dropouts, and whether all of those were looked at."""
    view = deepcopy(view)  # It gets decoders of its own, so a fit may read the capture meanwhile.
    gaps = view.media.dropouts(most_bytes) if isinstance(view.media, Video | Chapters) else []
    later = [frame for gap in gaps or () if (frame := round((gap - view.first) / view.step)) in frames[first:]]
    lost, ending = defaultdict(list), []
    try:
        for frame in [*frames[:first], *later[:MOST_DROPOUTS]]:
            try:
                view.picture(frame)
            except AbsentPicture as absence:
                lost[absence.summary].append(frame)
    except InputError as error:
        ending.append(f"{error}; fitting stops there")
    for each in (view, *view.witnesses):
        each.media.close()
    # A summary that covers many frames does not say which.
    lines = [line.replace("some frames", f"frames {_spans(numbers)}") for line, numbers in lost.items() if line]
    return lines + ending, gaps is not None and len(later) <= MOST_DROPOUTS


def _spans(frames: list[int]) -> str:
    runs = [[frame for _, frame in run] for _, run in groupby(enumerate(frames), lambda pair: pair[1] - pair[0])]
    return listing([f"{run[0]}:{run[-1] + 1}" for run in runs])
