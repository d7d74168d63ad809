"""`packuv tracks`"""

from pathlib import Path

import numpy as np

from packuv_ns.core.scene_file import TRACKED_POINTS, SceneFile
from splatcore.errors import InputError
from splatcore.io.output import refuse_existing, staged
from splatcore.process.frame_range import select_frames

MOST_POSITIONS = 2 * 10**8  # which take 2.4 GB


def tracks(file: str, out: Path, /, frames: str = ":", points: int = TRACKED_POINTS) -> None:
    """Write the paths of points as a NumPy archive of positions, visible and frames.

    Args:
        file: A path or an HTTP URL.
        out: A new .npz file.
        frames: A:B or A:B:STEP, counted from the start of the file. B is left out.
        points: The most points. Those that move are taken first.
    """
    if points < 1:
        raise InputError(f"--points must be at least 1, not {points}.")
    refuse_existing([out])
    with SceneFile(file) as scene:
        chosen = select_frames(frames, len(scene), file)
        if (span := chosen[-1] + 1 - chosen[0]) * points > MOST_POSITIONS:
            raise InputError(
                f"{span:,} frames allow --points {MOST_POSITIONS // span} at most; or give fewer --frames."
            )
        part = scene[chosen.start : chosen.stop : chosen.step]
        found, numbers = part.tracks(points), part.first_frame + part.frame_step * np.arange(len(part))
        positions = found.positions + np.array(scene.origin) if any(scene.origin) else found.positions
    with staged(out.parent) as staging, (staging / out.name).open("wb") as archive:
        np.savez(archive, positions=positions, visible=found.visible, frames=numbers)
    print(f"Wrote {positions.shape[1]:,} points over {len(positions)} frames to {out}.")
