"""Reads JSON and TOML into typed records, so that a wrong value is reported with its key."""

import json
import tomllib
from pathlib import Path
from typing import Any

import msgspec

from dataparsers.files.limits import check_bytes
from dataparsers.files.paths import read_text, reading

Numbers = list[float | list[float]]
"""A vector or a matrix, flat or in rows."""


def read_json[Record](path: Path, kind: type[Record]) -> Record:
    with reading(path):
        check_bytes(path)
        try:
            content = json.loads(path.read_bytes(), object_hook=tidied)
        except json.JSONDecodeError as error:
            raise ValueError(f"not valid JSON: {error}") from error
        return converted(content, kind)


def read_toml(path: Path) -> dict[str, Any]:
    with reading(path):
        return tomllib.loads(read_text(path))


def tidied(record: dict[str, Any]) -> dict[str, Any]:
    """Drop the spaces around keys and texts. A null counts as a key that is left out."""
    given = ((key, value) for key, value in record.items() if value is not None)
    return {key.strip(): value.strip() if isinstance(value, str) else value for key, value in given}


def converted[Record](content: object, kind: type[Record], where: str = "") -> Record:
    """Check content against a type. A number may be written as text."""
    try:
        return msgspec.convert(content, kind, strict=False)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).replace("`", "'").partition(" - at '$")
        problem = problem.replace("Object missing required field", "no value is given for")
        place = (where + place.removesuffix("'")).lstrip(".")
        raise ValueError(f"{f'at {place}, ' * bool(place)}{problem[0].lower()}{problem[1:]}") from error
