"""The `packuv-data` dataparser: fixed cameras that film together."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from nerfstudio.plugins.registry_dataparser import DataParserSpecification

from dataparsers.parser import CaptureParser, CaptureParserConfig
from splatcore.process.frame_range import select_frames

if TYPE_CHECKING:
    from dataparsers.capture.capture import View


@dataclass
class PackUVDataParserConfig(CaptureParserConfig):
    """Posed multi-camera video, in any layout that `packuv inspect` recognizes."""

    _target: type = field(default_factory=lambda: PackUVDataParser)
    frames: str = ":"
    """The frames to fit, as A:B or A:B:STEP. They count from 0, B is left out, and any part may be omitted."""


class PackUVDataParser(CaptureParser):
    includes_time = True

    def __init__(self, config: PackUVDataParserConfig) -> None:
        super().__init__(config)
        self.frames = select_frames(config.frames, self.capture.frame_count, self.capture.root)

    def picture_name(self, view: View, frame: int) -> str:
        return view.name if self.capture.frame_count == 1 else f"{view.name}/{view.frame_name(frame)}"


specification = DataParserSpecification(PackUVDataParserConfig(), "Multi-camera video for packuv.")
