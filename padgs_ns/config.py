"""The `padgs` entry point."""

from dataclasses import dataclass, field

from nerfstudio.plugins.types import MethodSpecification

from dataparsers.datamanager import CaptureDataManagerConfig, subcommand
from dataparsers.padgs_data import PaDGSDataParserConfig
from padgs_ns.model import PaDGSModelConfig
from padgs_ns.trainer import PaDGSTrainerConfig
from splatcore.ns.pipeline import SplatPipelineConfig

_DataParser = subcommand("padgs-data", PaDGSDataParserConfig())


@dataclass
class PaDGSDataManagerConfig(CaptureDataManagerConfig):
    dataparser: _DataParser = field(default_factory=PaDGSDataParserConfig)  # type: ignore[valid-type]
    """How the capture is read. Its options come last, after this word."""


padgs = MethodSpecification(
    PaDGSTrainerConfig(
        method_name="padgs",
        pipeline=SplatPipelineConfig(datamanager=PaDGSDataManagerConfig(), model=PaDGSModelConfig()),
    ),
    "360° panoramas to Gaussians, without cutting them into crops.",
)
