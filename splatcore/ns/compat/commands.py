"""Tells which of nerfstudio's commands is running.

They all load a run by the same call and ask it for the same datasets, but want different things of them: every frame or
each camera once, in the viewer's world or the capture's. They pass nothing that says which, so only the call stack
tells them apart.
"""

import traceback
from enum import Enum


class Command(Enum):
    DATASET = "DatasetRender.main"
    INTERPOLATE = "RenderInterpolated.main"
    EXPORT_CAMERAS = "ExportCameraPoses.main"
    EXPORT_SPLAT = "ExportGaussianSplat.main"

    def running(self) -> bool:
        return any(frame.f_code.co_qualname == self.value for frame, _ in traceback.walk_stack(None))
