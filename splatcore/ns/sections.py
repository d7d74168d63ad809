"""nerfstudio's groups of options, without those that would do nothing here."""

from dataclasses import dataclass
from typing import Literal

from nerfstudio.configs.base_config import MachineConfig, ViewerConfig
from tyro.conf import Suppress


@dataclass
class SplatMachineConfig(MachineConfig):
    """Where to train."""

    seed: int = 42
    """On a CPU, the same seed, processor and thread count give the same result."""
    device_type: Literal["cpu", "cuda"] = "cuda"
    """cpu keeps to the CPU. cuda uses a GPU if there is one that a rasterizer can run on."""

    num_devices: Suppress[int] = 1
    num_machines: Suppress[int] = 1
    machine_rank: Suppress[int] = 0
    dist_url: Suppress[str] = "auto"


@dataclass
class SplatViewerConfig(ViewerConfig):
    """The viewer that is served during training."""

    websocket_host: str = "127.0.0.1"
    """The address to listen on. Anyone who can reach it can see the scene."""
    quit_on_train_completion: bool = True
    """If False, the viewer stays open after training."""
    max_num_display_images: int = 64
    """The most cameras to show, or -1 for all."""

    num_rays_per_chunk: Suppress[int] = 32768
    relative_log_filename: Suppress[str] = "viewer_log_filename.txt"
