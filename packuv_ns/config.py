"""The `packuv` entry point."""

from dataclasses import dataclass, field

from nerfstudio.plugins.types import MethodSpecification

from dataparsers.datamanager import CaptureDataManagerConfig, subcommand
from dataparsers.packuv_data import PackUVDataParserConfig
from packuv_ns.model import PackUVModelConfig
from packuv_ns.trainer import PackUVTrainerConfig
from splatcore.ns.pipeline import SplatPipelineConfig

_DataParser = subcommand("packuv-data", PackUVDataParserConfig())


@dataclass
class PackUVDataManagerConfig(CaptureDataManagerConfig):
    dataparser: _DataParser = field(default_factory=PackUVDataParserConfig)  # type: ignore[valid-type]
    """How the capture is read. Its options come last, after this word."""


packuv = MethodSpecification(
    PackUVTrainerConfig(
        method_name="packuv",
        pipeline=SplatPipelineConfig(datamanager=PackUVDataManagerConfig(), model=PackUVModelConfig()),
    ),
    "Multi-camera video to 4D Gaussians, stored as one video file.",
)
