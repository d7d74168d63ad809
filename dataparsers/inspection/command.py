"""`packuv inspect` and `padgs inspect`."""

from dataclasses import asdict
from functools import partial
from json import dumps
from pathlib import Path
from typing import Any

from tyro.conf import Positional, Suppress

from dataparsers.capture import HoldOut
from dataparsers.capture.capture import Capture, View
from dataparsers.capture.footage import check_panoramas
from dataparsers.inspection.findings import Findings, examine
from dataparsers.reading import read_capture
from splatcore.errors import InputError


def inspect(
    data: Positional[Path],
    *,
    json: bool = False,
    plot: Path | None = None,
    layout: str | None = None,
    hold_out: HoldOut = "listed",
    mattes: Path | None = None,
    sync_frames: int | None = None,
    panoramas: Suppress[bool] = False,
) -> None:
    """Show how a capture is read, and check its poses and sync against its pictures.

    The exit status is 1 if training would refuse the capture.

    Args:
        data: The capture's folder, or its calibration file.
        json: Print one JSON object.
        plot: Draw the cameras into this new PNG, PDF or SVG file.
        layout: The layout to read, where the folder holds several.
        hold_out: As for ns-train.
        mattes: As for ns-train.
        sync_frames: How many frames of every video to compare. By default, what a few seconds allow.
    """
    if sync_frames is not None and sync_frames < 0:
        raise InputError(f"--sync-frames must be 0 or more, not {sync_frames}.")
    capture = read_capture(data, layout=layout, hold_out=hold_out, mattes=mattes)
    if panoramas:
        check_panoramas(capture)
    if plot:
        from dataparsers.inspection.plot import plot_cameras

        plot_cameras(capture, plot.expanduser())
    findings = examine(capture, sync_frames=sync_frames)
    print(dumps(as_record(capture, findings), indent=1) if json else as_text(capture, findings))
    if any(problem.fatal for problem in findings.problems):
        raise SystemExit(1)


inspect_panoramas = partial(inspect, panoramas=True)


def is_masked(view: View) -> bool:
    return bool(view.mask_files or view.frame_masks)


def as_record(capture: Capture, findings: Findings) -> dict[str, Any]:
    cameras = [
        {
            "name": view.name,
            "width": view.camera.lens.width,
            "height": view.camera.lens.height,
            "split": view.split,
            "centre": view.camera.centre.tolist(),
            "forward": view.camera.forward.tolist(),
            "up": view.camera.up.tolist(),
            "model": view.camera.lens.model,
            "file": str(view.media.path),
            "offset": view.offset,
            "masked": is_masked(view),
        }
        for view in capture.views
    ]
    return {
        "layout": capture.layout,
        "frames": capture.frame_count,
        "fps": capture.fps,
        "points": 0 if capture.points is None else len(capture.points.positions),
        "cameras": cameras,
        "notes": [*capture.notes, *findings.checked],
        "unchecked": findings.unchecked,
        "problems": [asdict(problem) for problem in findings.problems],
    }


def as_text(capture: Capture, findings: Findings) -> str:
    record = as_record(capture, findings)
    length = f"{capture.frame_count} frames at {capture.fps:.5g} a second" if capture.frame_count > 1 else "stills"
    lines = [f"{capture.root}: {capture.layout}, {len(capture.views)} cameras, {length}, {record['points']} points", ""]
    width = max(len(view.name) for view in capture.views)
    for view in capture.views:
        lens, centre = view.camera.lens, " ".join(f"{value:9.4g}" for value in view.camera.centre)
        extras = {
            "fisheye" if view.distortion and view.distortion.fisheye else "distorted": view.distortion,
            "masked": is_masked(view),
            "matted": view.mattes,
            "depth": view.depths,
            f"offset {view.offset:+.3f} s": view.offset,
        }
        traits = ", ".join([lens.model, *(name for name, present in extras.items() if present)])
        lines.append(f"{view.name:{width}}  {view.split:5}  {lens.width:5}×{lens.height:<5} at {centre}  {traits}")
    gaps = f"Not checked: {'; '.join(findings.unchecked)}."
    verdict = [gaps] if findings.unchecked else [] if findings.problems else ["No problems found."]
    return "\n".join([*lines, "", *capture.notes, *findings.lines(), *verdict])
