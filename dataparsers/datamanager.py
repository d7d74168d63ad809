"""The datamanager that both methods use. Unlike nerfstudio's, it streams frames and caches none."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

from nerfstudio.cameras.cameras import Cameras
from nerfstudio.data.datamanagers.base_datamanager import DataManager
from nerfstudio.data.datamanagers.full_images_datamanager import FullImageDatamanagerConfig
from tyro.conf import OmitSubcommandPrefixes, Suppress
from tyro.extras import subcommand_type_from_defaults

from dataparsers.dataset import CaptureDataset
from dataparsers.parser import CaptureParser, CaptureParserConfig
from splatcore.errors import plain_errors
from splatcore.photo import Photo


def subcommand(name: str, default: CaptureParserConfig) -> Any:
    """The type of a `dataparser` field that offers one subcommand, where nerfstudio's offers every dataparser."""
    return Annotated[subcommand_type_from_defaults({name: default}, prefix_names=False), OmitSubcommandPrefixes]


@dataclass
class CaptureDataManagerConfig(FullImageDatamanagerConfig):
    """Extends nerfstudio's full-image config because `ns-render dataset` accepts no other."""

    _target: type = field(default_factory=lambda: CaptureDataManager)

    # Inherited options that would do nothing.
    masks_on_gpu: Suppress[bool] = False
    images_on_gpu: Suppress[bool] = False
    camera_res_scale_factor: Suppress[float] = 1.0
    eval_num_images_to_sample_from: Suppress[int] = -1
    eval_num_times_to_repeat_images: Suppress[int] = -1
    eval_image_indices: Suppress[None] = None
    cache_images: Suppress[str] = "cpu"
    cache_images_type: Suppress[str] = "uint8"
    max_thread_workers: Suppress[None] = None
    train_cameras_sampling_strategy: Suppress[str] = "random"
    train_cameras_sampling_seed: Suppress[int] = 0
    fps_reset_every: Suppress[int] = 0

    def parser(self) -> CaptureParser:
        """The capture is read once for as long as the options stay the same."""
        data = self.data or self.dataparser.data
        wanted = replace(self.dataparser, data=data and data.expanduser().resolve())
        parser: CaptureParser | None = getattr(self, "_parser", None)
        if parser is None or parser.config != wanted:
            parser = self._parser = wanted.setup()
        return parser

    def __getstate__(self) -> dict[str, Any]:
        """What config.yml and copies hold."""
        return {name: value for name, value in vars(self).items() if name != "_parser"}


class CaptureDataManager(DataManager):
    train_dataset: CaptureDataset
    eval_dataset: CaptureDataset
    eval_count: int

    @plain_errors()
    def __init__(self, config: CaptureDataManagerConfig, test_mode: str = "val", **options: Any) -> None:
        self.config, self.test_mode, self.device, self.world_size = config, test_mode, "cpu", 1
        self.dataparser = parser = config.parser()
        self.includes_time = parser.includes_time
        # While training, the train split serves only to draw the cameras in the viewer.
        self.train_dataset = CaptureDataset(parser, "train", parser.frames[:1] if test_mode == "val" else parser.frames)
        self.eval_dataset = CaptureDataset(parser, "test", parser.frames)
        self.train_dataparser_outputs = parser.get_dataparser_outputs("train", frames=parser.frames[:1])
        self.frame_in_hand: Callable[[], int] = lambda: parser.frames[0]
        super().__init__()

    def photos(self, frame: int) -> list[Photo]:
        """Every training camera's photo of a frame."""
        with ThreadPoolExecutor() as pool:
            return list(pool.map(lambda view: view.photo(frame), self.train_dataset.views))

    def next_eval_image(self, step: int) -> tuple[Cameras, dict[str, Any]]:
        """During training: each held-out view in turn, at the frame that is being fitted."""
        frame = self.frame_in_hand()
        dataset = CaptureDataset(self.dataparser, "test", range(frame, frame + 1))
        index, self.eval_count = self.eval_count % len(dataset), self.eval_count + 1
        return dataset.cameras[index : index + 1], dataset[index]

    def get_train_rays_per_batch(self) -> int:
        lens = self.train_dataset.views[0].camera.lens
        return lens.width * lens.height

    def get_datapath(self) -> Path:
        return self.dataparser.capture.root

    def get_param_groups(self) -> dict[str, Any]:
        return {}
