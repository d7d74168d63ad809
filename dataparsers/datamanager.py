"""The datamanager that both methods use. Unlike nerfstudio's, it streams frames and caches none."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

from nerfstudio.cameras.cameras import Cameras
from nerfstudio.data.datamanagers.base_datamanager import DataManager, VanillaDataManager
from nerfstudio.data.datamanagers.full_images_datamanager import FullImageDatamanagerConfig
from nerfstudio.data.dataparsers.base_dataparser import DataparserOutputs
from tyro.conf import OmitSubcommandPrefixes, Suppress
from tyro.extras import subcommand_type_from_defaults

from dataparsers.dataset import CameraDataset, CaptureDataset
from dataparsers.parser import CaptureParser, CaptureParserConfig
from dataparsers.record import CameraRecord
from dataparsers.rereading import as_recorded, require_same_capture
from splatcore.errors import InputError, plain_errors
from splatcore.io.run_folder import RECORD
from splatcore.ns.compat.commands import Command
from splatcore.ns.compat.spiral import SpiralStart
from splatcore.ns.world import CAPTURE_WORLD


def subcommand(name: str, default: CaptureParserConfig) -> Any:
    """The type of a `dataparser` field that offers one subcommand, where nerfstudio's offers every dataparser."""
    return Annotated[subcommand_type_from_defaults({name: default}, prefix_names=False), OmitSubcommandPrefixes]


@dataclass
class CaptureDataManagerConfig(FullImageDatamanagerConfig):
    """Extends nerfstudio's full-image config because `ns-render dataset` accepts no other."""

    _target: type = field(default_factory=lambda: CaptureDataManager)
    record_path: Suppress[Path | None] = None
    """The run's record of its cameras. Without one, they are read from the capture."""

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
        """Return the parser, which reads the capture once for as long as the options stay the same."""
        data = self.data or self.dataparser.data
        wanted = replace(self.dataparser, data=data and data.expanduser().resolve())
        parser: CaptureParser | None = getattr(self, "_parser", None)
        if parser is None or parser.config != wanted:
            parser = self._parser = wanted.setup()
            if self.record_path is not None:
                parser.capture = as_recorded(parser.capture, record := self.record())
                if record.outdated:  # The capture may now have more frames than the run.
                    parser.frames = parser.frames[: len(record.frames)]
        return parser

    def start(self, resumed: Path | None) -> CaptureParser:
        """Read the capture for a new run, or to go on with the one in the folder `resumed`."""
        self.record_path = None
        parser = self.parser()
        if resumed is not None and (resumed / RECORD).exists():
            record = CameraRecord.load(resumed / RECORD)
            if record.outdated and record.frames[0] == parser.frames[0]:
                require_same_capture(parser.capture, record, resumed)
                parser.record = replace(record, frames=parser.frames)
            parser.capture = as_recorded(parser.capture, record)
        return parser

    def record(self) -> CameraRecord:
        return self.parser().record if self.record_path is None else CameraRecord.load(self.record_path)

    def keep_record(self, run: Path) -> None:
        if self.record_path is None:
            self.record().save(run / RECORD)
        self.record_path = run / RECORD

    def relink(self, run: Path, data: Path | None) -> Path:
        """Take the record in the run's new folder, and `data` if that is its capture. Returns the capture's path."""
        self.record_path = run / RECORD if (run / RECORD).exists() else None
        self.data: Path = data.expanduser().resolve() if data else self.data
        if self.record_path is None and not self.data.exists():
            raise InputError(f"{run} has no {RECORD}, and there is no capture at {self.data}: name it with --data.")
        if data and not self.record().matches(self.parser().record):
            raise InputError(f"{data} is not this run's capture: its training cameras differ.")
        return self.data

    def __getstate__(self) -> dict[str, Any]:
        """What config.yml and copies hold."""
        return {name: value for name, value in vars(self).items() if name != "_parser"}


class CaptureDataManager(VanillaDataManager):
    """A `VanillaDataManager` only because `ns-render spiral` accepts no other."""

    train_dataset: CameraDataset | CaptureDataset
    eval_dataset: CameraDataset | CaptureDataset
    eval_count: int

    @plain_errors()
    def __init__(self, config: CaptureDataManagerConfig, test_mode: str = "val", **options: Any) -> None:
        self.config, self.test_mode, self.device, self.world_size = config, test_mode, "cpu", 1
        self.record = record = config.record()
        self.includes_time = config.dataparser._target.includes_time
        train, test = CameraDataset(self, "train"), CameraDataset(self, "test")
        self.train_dataset, self.eval_dataset = self._datasets(train, test)
        self.eval_dataloader = SpiralStart((test or train).cameras[:1], self.includes_time)
        world = {"dataparser_transform": record.world.transform, "dataparser_scale": record.world.scale}
        self.train_dataparser_outputs = DataparserOutputs(train.image_filenames, train.cameras, **world)
        self.frame_in_hand: Callable[[], int] = lambda: record.frames[0]
        DataManager.__init__(self)

    def _datasets(self, train: CameraDataset, test: CameraDataset) -> tuple[Any, Any]:
        if Command.DATASET.running():
            return CaptureDataset(self, "train"), CaptureDataset(self, "test")
        if Command.EXPORT_CAMERAS.running():
            return CameraDataset(self, "train", CAPTURE_WORLD), CameraDataset(self, "test", CAPTURE_WORLD)
        if not Command.INTERPOLATE.running():
            return train, CaptureDataset(self, "test")
        if len(train) < 2:
            raise InputError("ns-render interpolate needs two training cameras: use spiral or camera-path.")
        if len(test) < 2:
            print("Fewer than two views are held out, so the path goes through the training cameras.")
        return train, test if len(test) > 1 else train

    def setup_train(self) -> None:
        """There is nothing to load ahead."""

    setup_eval = setup_train

    @cached_property
    @plain_errors()
    def dataparser(self) -> CaptureParser:
        """The parser. Only what needs the capture's pictures asks for it, so a run opens without its capture."""
        if not (data := self.config.data or self.config.dataparser.data).expanduser().exists():
            raise InputError(
                f"This needs the run's capture, which is not at {data}. "
                "If it has moved, give its place to packuv relink or padgs relink, as --data."
            )
        return self.config.parser()

    def next_eval_image(self, step: int) -> tuple[Cameras, dict[str, Any]]:
        """During training: each held-out view in turn, at the frame that is being fitted."""
        frame = self.frame_in_hand()
        dataset = CaptureDataset(self, "test", range(frame, frame + 1))
        index, self.eval_count = self.eval_count % len(dataset), self.eval_count + 1
        return dataset.cameras[index : index + 1], dataset[index]

    def get_train_rays_per_batch(self) -> int:
        lens = self.train_dataset.recorded[0].camera.lens
        return lens.width * lens.height

    def get_datapath(self) -> Path:
        """Where `ns-viewer` saves camera paths: with the run, if it has a record."""
        return self.config.record_path.parent if self.config.record_path else self.dataparser.capture.root

    def get_param_groups(self) -> dict[str, Any]:
        return {}
