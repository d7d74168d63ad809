"""The options of the method that `ns-train packuv` and `packuv fit` share."""

from dataclasses import dataclass
from pathlib import Path

from dataparsers.parser import CaptureParser
from packuv_ns.core.format.codecs import DEFAULT_CODEC, CodecName
from packuv_ns.core.plan import FlowName, Labels, VideoWeights
from splatcore.train.options import RateScales


@dataclass
class FitOptions(RateScales, VideoWeights):
    first_frame_steps: int | None = None
    """Steps for the first frame, in place of the number that --effort and the scene give."""
    max_gaussians: int | None = None
    """The most Gaussians in any frame. By default it is what the free memory allows; most scenes need fewer."""
    frame_steps: int | None = None
    """Steps for each later frame, in place of the number that --effort gives. A keyframe takes three times as many."""
    codec: CodecName = DEFAULT_CODEC
    """Of scene.mkv. All are lossless. plain is the paper's form: one whole FFV1 atlas a frame."""
    flow: FlowName = "dis"
    """The optical flow. raft is untested with trained weights, and slow without a GPU. It downloads torchvision's
    weights unless you name a file."""
    raft_weights: Path | None = None
    """A state dict of torchvision's raft_large or raft_small. It implies --flow raft, which is untested."""
    key_backdrop: bool = True
    """If most of every picture is a plain black, green or blue stage, take it for empty space."""
    labels: Labels = "visibility"
    """How dynamic Gaussians are found. union is the paper's rule; none refits everything in every frame."""
    uv_fitting: bool = True
    """Keep Gaussians in their UV slots while fitting. If False, each finished frame is projected onto the grid."""
    lpo: bool = True
    """Low-precision optimization. If False, values are rounded only when they are stored."""

    def idle_options(self, parser: CaptureParser) -> dict[str, str]:
        """Return the options that this capture leaves nothing to do, as `SplatTrainerConfig` asks."""
        idle: dict[str, str] = {}
        if parser.capture.frame_count == 1:  # A run of one frame of a longer capture can be extended.
            later = ("frame_steps", "flow", "raft_weights", "labels", "keyframes")
            idle |= dict.fromkeys(later, "for a capture of one frame")
        if all(view.depths is None for view in parser.views("train")):
            idle["depth_weight"] = "for a capture with no depth maps"
        return idle
