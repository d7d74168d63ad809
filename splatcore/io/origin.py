"""The origin of a georeferenced capture's world, which goes beside an export since its floats cannot hold it."""

import json
from collections.abc import Sequence

ORIGIN = "origin.json"


def origin_text(origin: Sequence[float]) -> str:
    """Return the file's content. JSON keeps every digit."""
    return json.dumps({"origin": list(origin)}) + "\n"


def origin_note(origin: Sequence[float], file: object) -> str:
    place = ", ".join(map(repr, origin))
    return f"Add ({place}) to each position for the capture's own coordinates, which a float cannot hold. See {file}."
