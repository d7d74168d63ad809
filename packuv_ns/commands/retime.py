"""`packuv retime`"""

import json
from pathlib import Path

from packuv_ns.frame_time import held_time
from splatcore.errors import InputError
from splatcore.io.output import refuse_existing, staged

MAX_FRAME = 2**24 - 1  # nerfstudio keeps times in float32.


def retime(path: Path, out: Path, /, hold: float | None = None) -> None:
    """Copy a camera path, and set its times so that the whole clip plays once along it.

    Args:
        path: A camera path, as the viewer saves it.
        out: The new path's file.
        hold: Show this frame, or a time between two, throughout instead. It counts from the start of the capture.
    """
    if hold is not None and not 0 <= hold <= MAX_FRAME:
        raise InputError(f"--hold takes a frame from 0 to {MAX_FRAME}, not {hold:.10g}.")
    refuse_existing([out])
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', 'it is not JSON')}.") from None
    cameras = content.get("camera_path") if isinstance(content, dict) else None
    if not (isinstance(cameras, list) and cameras and all(isinstance(camera, dict) for camera in cameras)):
        raise InputError(f"{path} is not a camera path: it has no camera_path that lists cameras.")
    for index, camera in enumerate(cameras):
        camera["render_time"] = index / max(len(cameras) - 1, 1) if hold is None else held_time(hold)
    with staged(out.parent) as staging:
        (staging / out.name).write_text(json.dumps(content), "utf-8")
    print(f"Wrote {out}: {len(cameras)} cameras that {'play the clip' if hold is None else f'hold frame {hold:.10g}'}.")
