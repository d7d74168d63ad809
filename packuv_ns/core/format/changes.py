"""Version 3's form of a frame's changes from another. docs/format.md gives the layout.

A Gaussian that goes on is coded by its difference, even into another slot, so the file also tells where each came from.
Differences are divided by their common factors, which is how the fit's coarse steps come to cost few bits. Neighbours
move alike, so a shift is coded against the shift before it, in an order that keeps neighbours together.
"""

import struct
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from jaxtyping import Int

from packuv_ns.core.format.header import Header
from packuv_ns.core.format.layers import corners_of
from packuv_ns.core.format.runs import Numbers, Runs, deflate, entropy, gaps, inflate, planes_of, zigzag
from packuv_ns.core.format.texels import NEW, WIDE, Bytes, Texels, nonzero_rows

CHANGES, SOURCES_AS_CHANGES, SOURCES = 0, 1, 2  # the kinds of section
OPTIONAL = 128  # A reader passes over unknown kinds from here up.
SHELL_BITS = 11  # Gaussians whose r codes agree above these bits are in one shell, and share their position's factors.
SHELLS = 2 ** (16 - SHELL_BITS)
STRIP_BITS = 4  # A strip is this many bits' worth of the atlas's rows.
INFLATION = 8  # times the worst size is more than any record inflates to
_SECTION = struct.Struct("<BI")

Table = Int[np.ndarray, "n columns"]


def worst_size(planes: int, gaussians: int) -> int:
    """Return the bytes that are enough for any frame of so many Gaussians, once all are coded as new."""
    return (planes + 3) * gaussians * 65 // 64 + 32 * planes + 256


class Changes:
    """Codes and decodes the frames of one file."""

    def __init__(self, header: Header) -> None:
        grid, (planes, _, self._width) = header.grid, header.shape
        self._corners, self._capacity = corners_of(grid.u_edges, grid.v_edges, grid.layers), header.capacity or 0
        self._room = worst_size(planes, self._capacity)

    def describe(self, base: Texels, frame: Texels, follows: bool) -> Bytes:
        """Return the bytes that turn `base` into the frame. `follows` says that it is the frame before."""
        known = [] if frame.sources is None else [_section(SOURCES, _entering(frame.slots, frame.sources))]
        carried = frame.continued(base) if follows else frame.shared(base)
        for links, sources in (
            (carried, [_section(SOURCES_AS_CHANGES, [])] if known and follows else known),
            ((np.arange(0), np.arange(0)), known),
            ((np.arange(0), np.arange(0)), []),
        ):
            sections = [_section(CHANGES, [*self._runs(base, frame, *links)]), *sources]
            if len(data := deflate(piece for section in sections for piece in section)) <= self._room:
                break
        return np.frombuffer(data, np.uint8)

    def _runs(self, base: Texels, frame: Texels, rows: Numbers, old: Numbers) -> Iterator[Numbers]:
        sources = np.full(len(frame), NEW)
        sources[rows] = base.slots[old]
        yield gaps(np.delete(np.arange(len(base)), old[sources[rows] == frame.slots[rows]]))
        yield from _entering(frame.slots, sources)

        before = self._carried(base, old, frame.slots[rows])
        difference = (frame.codes.take(rows, 0) - before).view(np.int16)
        altered = nonzero_rows(difference)
        yield gaps(rows[altered])
        shells = before[altered, 2] >> SHELL_BITS
        order = self._order(frame.slots[rows[altered]], shells)
        yield from _difference_runs(difference[altered[order]].astype(np.int64), shells[order])

        yield from _new_runs(np.delete(frame.codes, rows, 0))

    def apply(self, base: Texels, changes: Bytes) -> Texels:
        """Return `base` with the changes made. Raises ValueError or IndexError if they do not fit it or each other."""
        sections = dict(_sections(inflate(changes.tobytes(), INFLATION * self._room)))
        runs = Runs(sections.get(CHANGES, b""), max(self._capacity, SHELLS))
        stayed, entered, sources = np.delete(np.arange(len(base)), runs.rising()), runs.rising(), runs.plain() + NEW
        moved, old = base.rows_of(sources)
        if len(sources) != len(entered) or len(moved) != np.count_nonzero(sources != NEW):
            raise ValueError("a Gaussian comes from an empty slot")
        places = np.searchsorted(base.slots[stayed], entered)
        arrivals = places + np.arange(len(entered))
        slots = np.insert(base.slots[stayed], places, entered)
        codes = base.codes.take(np.insert(stayed, places, 0), 0) if len(base) else _blank(len(slots), base)
        codes[arrivals[moved]] = self._carried(base, old, entered[moved])

        altered = runs.rising()
        shells = codes[altered, 2] >> SHELL_BITS
        order = self._order(slots[altered], shells)
        altered = altered[order]
        sums = codes.take(altered, 0) + _read_differences(runs, shells[order], codes.shape[1])
        sums[:, WIDE:] &= 0xFF
        codes[altered] = sums

        codes[np.delete(arrivals, moved)] = _read_new(runs, codes.shape[1])

        frame = Texels(slots, codes)
        if SOURCES in sections:
            runs = Runs(sections[SOURCES], self._capacity)
            arrivals, sources = frame.rows_of(runs.rising())[1], runs.plain() + NEW
        elif SOURCES_AS_CHANGES not in sections:
            return frame
        (found := slots.copy())[arrivals] = sources
        return replace(frame, sources=found)

    def _carried(self, base: Texels, rows: Numbers, slots: Numbers) -> Table:
        """Return these rows' codes as they read in other slots, whose corners θ and φ count from."""
        codes = base.codes.take(rows, 0)
        moved = np.flatnonzero(base.slots[rows] != slots)
        codes[moved, :2] += self._corners[base.slots[rows[moved]]] - self._corners[slots[moved]]
        return codes

    def _order(self, slots: Numbers, shells: Numbers) -> Numbers:
        """Return the order by shell, then by strip of the atlas, then by column, then by row."""
        y, x = np.divmod(slots.astype(np.int64), self._width)
        return np.argsort(shells.astype(np.int64) << 48 | y >> STRIP_BITS << 32 | x << 16 | y)


def _blank(count: int, like: Texels) -> Table:
    return np.zeros((count, like.codes.shape[1]), np.uint16)


def _entering(slots: Numbers, sources: Numbers) -> list[Numbers]:
    """Return the runs that list the slots with a new occupant, and where each came from."""
    entered = sources != slots
    return [gaps(slots[entered]), sources[entered] - NEW]


def _difference_runs(differences: Table, shells: Numbers) -> Iterator[Numbers]:
    for shifts in differences.T[:WIDE]:
        factors = np.zeros(SHELLS, np.int64)
        np.gcd.at(factors, shells, shifts)
        yield from (factors, zigzag(np.diff(shifts // factors.clip(1)[shells], prepend=0)))
    for column in differences.T[WIDE:]:
        changed, factor = np.flatnonzero(column), max(1, int(np.gcd.reduce(column)))
        yield from (np.array([factor]), gaps(changed), zigzag(column[changed] // factor))


def _read_differences(runs: Runs, shells: Numbers, columns: int) -> Table:
    differences = np.zeros((columns, len(shells)), np.uint16)
    for shifts in differences[:WIDE]:
        shifts[:] = runs.plain()[shells] * runs.signed().cumsum()
    for column in differences[WIDE:]:
        factor, changed = runs.plain(), runs.rising()
        column[changed] = factor * runs.signed()
    return differences.T


def _new_runs(codes: Table) -> Iterator[Numbers]:
    """Code each column as it is, less the Gaussian before or less the column before, whichever has least entropy."""
    earlier = np.zeros(len(codes), np.int64)
    for index, column in enumerate(codes.T.astype(np.int64)):
        kind = np.int16 if index < WIDE else np.int8
        differences = (np.diff(column, prepend=0), column - earlier)
        options = [column, *(zigzag(each.astype(kind).astype(np.int64)) for each in differences)]
        way, earlier = int(np.argmin([*map(entropy, options)])), column
        yield from (np.array([way]), options[way])


def _read_new(runs: Runs, columns: int) -> Table:
    found: list[Numbers] = []
    for index in range(columns):
        (way,) = runs.plain()
        column = runs.signed() if way else runs.plain()
        column = column.cumsum() if way == 1 else column + found[-1] if way == 2 and found else column
        found.append(column & (0xFFFF if index < WIDE else 0xFF))
    return np.stack(found, 1)


def _section(kind: int, runs: list[Numbers]) -> list[bytes]:
    pieces = planes_of(*runs)
    return [_SECTION.pack(kind, sum(map(len, pieces))), *pieces]


def _sections(data: bytes) -> Iterator[tuple[int, bytes]]:
    while len(data) >= _SECTION.size:
        (kind, length), data = _SECTION.unpack_from(data), data[_SECTION.size :]
        if SOURCES < kind < OPTIONAL:
            raise ValueError(f"it has a section of kind {kind}, which needs a later release")
        yield kind, data[:length]
        data = data[length:]
