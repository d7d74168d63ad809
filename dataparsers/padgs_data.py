"""The `padgs-data` dataparser: posed 360° panoramas."""

from dataclasses import dataclass, field

from nerfstudio.plugins.registry_dataparser import DataParserSpecification

from dataparsers.parser import CaptureParser, CaptureParserConfig


@dataclass
class PaDGSDataParserConfig(CaptureParserConfig):
    """Posed equirectangular panoramas, in any layout that `padgs inspect` recognizes."""

    _target: type = field(default_factory=lambda: PaDGSDataParser)


class PaDGSDataParser(CaptureParser):
    def __init__(self, config: PaDGSDataParserConfig) -> None:
        from dataparsers.capture.footage import check_panoramas

        super().__init__(config)
        check_panoramas(self.capture)


specification = DataParserSpecification(PaDGSDataParserConfig(), "360° panoramas for padgs.")
