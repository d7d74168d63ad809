"""Writing any sequence of Gaussians as a new `scene.mkv`."""

from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

from packuv_ns.core.format.codecs import CodecName
from packuv_ns.core.format.header import MAX_FPS, MIN_FPS
from packuv_ns.core.format.writer import SceneWriter, sidecar
from packuv_ns.core.scene_file import SceneFile
from packuv_ns.core.standing import keep_upright, upright_of
from packuv_ns.core.uv.importing import SequenceStats, packed
from splatcore.errors import InputError
from splatcore.io.export_world import UNMOVED
from splatcore.io.output import refuse_existing, staged
from splatcore.render.gaussians import Gaussians


def write_scene(
    file: Path, frames: Callable[[], Iterable[Gaussians]], fps: float, codec: CodecName, like: SceneFile | None = None
) -> list[str]:
    """Write the frames, which are read twice: to measure their ranges, and to pack them. Returns what was lost.

    With `like`, the file takes that scene's first frame number, near plane, viewpoint, origin, way up and, at the same
    rate, sound. It also takes its ranges and grid if they hold the frames, so that nothing unedited is rounded again.
    """
    if not MIN_FPS <= fps <= MAX_FPS:
        raise InputError(f"--fps must be from {MIN_FPS:g} to {MAX_FPS:g}, not {fps}.")
    refuse_existing([file, sidecar(file)])
    stats, lost = SequenceStats.of(frames()), Counter[str]()
    packing = like.packing if like is not None and stats.fits(like.packing) else stats.packing()
    header = packing.header(stats.capacity, fps, 0, stats.near)
    keep_upright(header, UNMOVED if like is None else upright_of(like))
    if like is not None:
        header.capture_origin, header.frame_step = like.header.capture_origin, max(1, like.frame_step)
        header.first_frame, header.near, header.viewpoint = like.first_frame, like.near, like.header.viewpoint
        header.backdrop = like.header.backdrop
    sound = like.sound if like is not None and fps == like.fps else None
    with staged(file.parent) as staging, SceneWriter(staging / file.name, header, codec, sound) as writer:
        for texels in packed(frames(), packing, lost):
            writer.append(texels)
    return [f"{count:,} of {stats.total:,} Gaussians {fate}." for fate, count in (+lost).items()]
