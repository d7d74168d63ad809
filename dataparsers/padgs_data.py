"""The `padgs-data` dataparser: posed 360° panoramas."""

from dataclasses import dataclass, field

from nerfstudio.plugins.registry_dataparser import DataParserSpecification

from dataparsers.parser import CaptureParser, CaptureParserConfig
from splatcore.errors import InputError


@dataclass
class PaDGSDataParserConfig(CaptureParserConfig):
    """Equirectangular panoramas in the COLMAP or transforms.json layout."""

    _target: type = field(default_factory=lambda: PaDGSDataParser)


class PaDGSDataParser(CaptureParser):
    def __init__(self, config: PaDGSDataParserConfig) -> None:
        super().__init__(config)
        if self.capture.frame_count > 1:
            raise InputError(f"{self.capture.root} is video from fixed cameras: use ns-train packuv.")
        if not self.panoramic:
            raise InputError(
                f"{self.capture.root} has no equirectangular camera: ns-train packuv fits ordinary photos."
            )


specification = DataParserSpecification(PaDGSDataParserConfig(), "360° panoramas for padgs.")
