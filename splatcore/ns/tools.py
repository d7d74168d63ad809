"""Which of nerfstudio's commands is running.

They all ask for the same datasets in the same way, but want different things of them: every frame
or each camera once, in the viewer's world or the capture's. Only the call stack tells them apart.
"""

import traceback
from enum import Enum


class Tool(Enum):
    DATASET = "DatasetRender.main"
    INTERPOLATE = "RenderInterpolated.main"
    EXPORT_CAMERAS = "ExportCameraPoses.main"
    EXPORT_SPLAT = "ExportGaussianSplat.main"

    def running(self) -> bool:
        return any(frame.f_code.co_qualname == self.value for frame, _ in traceback.walk_stack(None))
