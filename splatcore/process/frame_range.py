"""The `--frames A:B:STEP` option."""

import re

from splatcore.errors import InputError


def select_frames(text: str, count: int, source: object) -> range:
    """Parse A:B or A:B:STEP among `count` frames. Frames count from 0, B is left out, and any part may be omitted."""
    parts = re.fullmatch(r"\s*(\d{0,18})\s*:\s*(\d{0,18})\s*(?::\s*(0*[1-9]\d{0,8})?\s*)?", text)
    if parts is None:
        raise InputError(f"--frames takes A:B or A:B:STEP, such as 0:10, with a step of 1 or more, not {text!r}.")
    frames = range(count)[slice(*(int(part) if part else None for part in parts.groups()))]
    if not frames:
        raise InputError(f"--frames {text} selects none of the {count} frames of {source}.")
    return frames


def spelled(frames: range) -> str:
    """Return the text that selects these frames."""
    return f"{frames.start}:{frames.stop}" + f":{frames.step}" * (frames.step > 1)
