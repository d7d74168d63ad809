"""Mends the crop box in the command that the viewer's Export tab prints.

The viewer crops in its own world and `ns-export` in the capture's, and nerfstudio does not convert between them.
"""

from typing import Any

from nerfstudio.data.scene_box import OrientedBox
from nerfstudio.viewer.export_panel import populate_splat_tab
from nerfstudio.viewer.viewer_elements import ViewerControl

from splatcore.ns.compat.viser_server import refilling
from splatcore.ns.world import ViewerWorld


class ExportTab(ViewerControl):
    """Refills the tab's Splat folder, and stands in for the control panel that its button reads."""

    def __init__(self, world: ViewerWorld) -> None:
        self._world = world

    @property
    def crop_viewport(self) -> bool:
        return bool(self.viewer.control_panel.crop_viewport)

    @property
    def crop_obb(self) -> OrientedBox:
        return self._world.capture_box(self.viewer.control_panel.crop_obb)

    def _setup(self, viewer: Any) -> None:
        super()._setup(viewer)
        with refilling(self.viser_server.gui, "Output Directory"):
            populate_splat_tab(self.viser_server, self, viewer.log_filename.with_name("config.yml"), True)
