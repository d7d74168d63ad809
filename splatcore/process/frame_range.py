"""The `--frames A:B` option."""

import re

from splatcore.errors import InputError


def select_frames(text: str, count: int, source: object) -> range:
    """Parse A:B among `count` frames. Frames count from 0, B is left out, and either end may be omitted."""
    ends = re.fullmatch(r"\s*(\d{0,18})\s*:\s*(\d{0,18})\s*", text)
    if ends is None:
        raise InputError(f"--frames takes A:B, such as 0:10, not {text!r}.")
    frames = range(count)[slice(*(int(end) if end else None for end in ends.groups()))]
    if not frames:
        raise InputError(f"--frames {text} selects none of the {count} frames of {source}.")
    return frames
