"""`packuv info`"""

from contextlib import closing
from json import dumps

from packuv_ns.core.format.container import Container


def info(file: str, /, json: bool = False) -> None:
    """Describe a scene.mkv, without decoding it.

    Args:
        file: A path or an HTTP URL.
        json: Print JSON.
    """
    with closing(Container(file)) as container:
        header, frames = container.header, container.length
        facts = {
            "version": header.version,
            "codec": container.codec,
            "loss": header.loss,
            "frames": frames,
            "whole": container.whole,
            "first_frame": header.first_frame,
            "frame_step": header.frame_step,
            "fps": header.fps,
            "seconds": round(frames / header.fps, 3),
            "bytes": container.size,
            "bytes_per_frame": container.size // max(frames, 1),
            "sh_degree": header.sh_degree,
            "grid": [len(header.grid.u_edges), len(header.grid.v_edges), header.grid.layers],
            "capacity": header.capacity,
            "seek_interval": header.seek_interval,
        } | ({"capture_origin": header.capture_origin} if header.capture_origin else {})
    if json:
        print(dumps(facts))
        return
    for name, value in facts.items():
        print(f"{name.replace('_', ' '):16} {value}")
    if not container.whole:
        print(f"The file is cut short or still being written. Its first {frames} frames are whole.")
