"""`packuv transcode`"""

from pathlib import Path

import msgspec
from rich.progress import track

from packuv_ns.commands.opening import open_scene
from packuv_ns.core.format.codecs import DEFAULT_CODEC, CodecName
from packuv_ns.core.format.header import VERSION
from packuv_ns.core.format.writer import SceneWriter, sidecar
from packuv_ns.core.standing import keep_upright, upright_of
from packuv_ns.core.uv.lossy import MAX_LOSS, coarsened
from splatcore.errors import InputError
from splatcore.io.output import refuse_existing, staged
from splatcore.process.frame_range import select_frames


def transcode(
    file: str, out: Path, /, codec: CodecName = DEFAULT_CODEC, loss: float = 0, frames: str = ":", sound: bool = True
) -> None:
    """Write a scene.mkv again, with another codec, smaller, or shorter.

    Args:
        file: A path or an HTTP URL.
        out: A new file.
        codec: All are lossless. plain is the paper's form: one whole FFV1 atlas a frame.
        loss: 0 keeps every bit. Up to 8, more is smaller and coarser.
        frames: A:B or A:B:STEP, counted from the start of the file. B is left out.
        sound: Keep the sound track.
    """
    if not 0 <= loss <= MAX_LOSS:
        raise InputError(f"--loss must be from 0 to {MAX_LOSS}, not {loss}.")
    refuse_existing([out, sidecar(out)])
    with open_scene(file) as scene, staged(out.parent) as staging:
        chosen, old = select_frames(frames, len(scene), file), scene.header
        capacity = old.capacity or max(len(scene.texels(index)) for index in chosen)
        part = scene[chosen.start : chosen.stop : chosen.step]
        timing = {"first_frame": part.first_frame, "frame_step": part.frame_step, "fps": part.fps}
        header = msgspec.structs.replace(old, version=VERSION, capacity=capacity, loss=max(loss, old.loss), **timing)
        if chosen.start:
            keep_upright(header, upright_of(scene))
        texels = map(part.texels, track(range(len(part)), "Transcoding", transient=True))
        with SceneWriter(staging / out.name, header, codec, part.sound if sound else None) as writer:
            for frame in coarsened(texels, scene.packing, loss) if loss else texels:
                writer.append(frame)
    print(f"Wrote {len(chosen)} frames to {out}: {out.stat().st_size / len(chosen) / 1e6:.3f} MB a frame.")
