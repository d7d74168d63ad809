"""Reads a folder's calibrations, pairs them with its footage, and chooses the one that fits best."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from dataparsers.agreement.order import likelier_order
from dataparsers.capture import checks
from dataparsers.capture.calibration import Calibration
from dataparsers.capture.capture import View
from dataparsers.capture.framing import as_calibrated
from dataparsers.capture.pairing import pairings
from dataparsers.capture.views import open_views
from dataparsers.files.inventory import Inventory, key_of
from dataparsers.files.limits import check_bytes
from dataparsers.files.paths import forward_slashes, natural_order, reading
from dataparsers.layouts import Layout
from splatcore.errors import InputError


@dataclass(frozen=True)
class Posed:
    """A calibration, and the views that it gives the footage."""

    marker: Path
    calibration: Calibration
    views: list[View]
    notes: list[str]

    @property
    def merit(self) -> tuple[bool, int, bool]:
        """A clip beats stills, and then the most views. Of a model and its undistorted twin, a clip has one's size."""
        clip, view = all(view.media.frame_count > 1 for view in self.views), self.views[0]
        return clip, len(self.views), clip and view.media.size == (view.camera.lens.width, view.camera.lens.height)


def best_posed(root: Path, layout: Layout, markers: Sequence[Path], mattes: Path | None) -> tuple[Posed, Inventory]:
    """Return the largest calibration that fits the footage. If none does, the first one's fault is raised."""
    calibrations, faults, fitting = {}, [], []
    for marker in markers:
        try:
            with reading(marker):
                check_bytes(marker)
                calibrations[marker] = layout.read(root, marker)
        except InputError:
            if marker == markers[0]:
                raise
    names = {key_of(Path(forward_slashes(shot.name))) for each in calibrations.values() for shot in each.shots}
    with reading(root):
        inventory = Inventory.of(root, names, mattes)
    for marker, calibration in calibrations.items():
        try:
            with reading(calibration.source):
                fitting.append(Posed(marker, calibration, *posed_views(calibration, inventory, layout)))
        except InputError as fault:
            faults.append(fault)
    if not fitting:
        raise faults[0]
    return max(fitting, key=lambda posed: posed.merit), inventory


def posed_views(calibration: Calibration, inventory: Inventory, layout: Layout) -> tuple[list[View], list[str]]:
    options = []
    for pairing in pairings(calibration, inventory):
        views, notes = open_views(pairing)
        checks.check_names(views)
        views = sorted((as_calibrated(view, layout.as_stored) for view in views), key=lambda v: natural_order(v.name))
        options.append(views)
    if len(options) > 1:
        views, note = likelier_order(*options)
        notes.append(note)
    for view in views:
        checks.check_view(view)
    return views, notes
