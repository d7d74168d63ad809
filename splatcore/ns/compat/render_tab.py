"""Mends the camera paths of the viewer's Render tab.

nerfstudio pins `splines` 0.3.0, which fails on today's NumPy for a loop of rotations (`np.row_stack` is gone) and for a
turn between two keyframes (an empty array has no truth value). nerfstudio also rebuilds a path's curves only when it
draws them, so after such a failure, or with Show spline off, it saves the route through earlier keyframes.

It also saves a path over any other of the same name. In our runs, the earlier one is kept.
"""

from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

import numpy as np
import splines
from splines import quaternion

from splatcore.io.output import earlier_name
from splatcore.io.run_folder import CONFIG, is_our_run


def _rotation_spline(turns: Sequence[Any], tcb: tuple[float, float, float], endconditions: str) -> Any:
    """The Kochanek–Bartels curve that has `turns[i]` at time i."""
    if endconditions == "closed":
        # A tangent depends only on a point's two neighbours, so a loop is the middle of an open curve that overlaps.
        return quaternion.KochanekBartels([turns[-1], *turns, *turns[:2]], range(-1, len(turns) + 2), tcb=tcb)
    return quaternion.PiecewiseSlerp(turns) if len(turns) == 2 else quaternion.KochanekBartels(turns, tcb=tcb)


def _open(path: Path, mode: str = "r", **options: Any) -> IO[Any]:
    """The tab saves its paths in `RUN/camera_paths`."""
    path = Path(path)
    if mode == "w" and path.is_file() and is_our_run(path.parent.with_name(CONFIG)):
        print(f"The earlier {path} is kept as {path.rename(earlier_name(path)).name}.", flush=True)
    return path.open(mode, **options)


def mend(render_panel: Any) -> None:
    """Given nerfstudio's module of that name, once it has been imported."""

    class CameraPath(render_panel.CameraPath):
        def interpolate_pose_and_fov_rad(self, normalized_t: float) -> Any:
            keyframes = [keyframe for keyframe, _ in self._keyframes.values()]
            if len(keyframes) > 1:
                tcb, ends = (self.tension, 0.0, 0.0), "closed" if self.loop else "natural"
                turns = [quaternion.UnitQuaternion.from_unit_xyzw(np.roll(keyframe.wxyz, -1)) for keyframe in keyframes]
                self._orientation_spline = _rotation_spline(turns, tcb, ends)
                positions = [keyframe.position for keyframe in keyframes]
                self._position_spline = splines.KochanekBartels(positions, tcb=tcb, endconditions=ends)
            return super().interpolate_pose_and_fov_rad(normalized_t)

    turns = SimpleNamespace(KochanekBartels=_rotation_spline, UnitQuaternion=quaternion.UnitQuaternion)
    render_panel.splines = SimpleNamespace(KochanekBartels=splines.KochanekBartels, quaternion=turns)
    render_panel.CameraPath, render_panel.open = CameraPath, _open
