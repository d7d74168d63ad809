"""A rig's time offsets and poses, solved in alternation.

Each needs the other: motion tells offsets only between posed cameras, and wrong offsets bend the poses.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float

from dataparsers.capture.capture import View
from dataparsers.inspection.motion import MIN_FRAMES, measure_motion, motion_delays
from dataparsers.inspection.offsets import Delay, solve_offsets
from dataparsers.media.source import Film
from dataparsers.prepare.audio import sound_delays
from dataparsers.prepare.neighbours import likely_pairs
from dataparsers.prepare.output import Source
from dataparsers.prepare.solve import Picture, Solution, solve_cameras
from splatcore.cameras.photo import size_within

SOLVE_PIXELS = 1920 * 1088
MOTION_SECONDS = 20  # from the start of each video; those that sound does not place must share half of it
MOMENTS = (0.5, 0.3, 0.7)  # where each round looks, as shares of that time
SETTLED = 1.0  # frames; offsets that change by less leave the poses as they are
SOUND_WEIGHT = 100  # against a delay from motion, whose weight is below 1
MOST = 0.7  # once motion confirms this share of the cameras, it speaks against the others


@dataclass(frozen=True)
class Round:
    solution: Solution
    offsets: Float[np.ndarray, "videos"]
    """In frames. NaN where unknown."""
    unconfirmed: list[int]
    """Cameras that see motion which agrees with no other camera's, though most do agree."""
    agreement: float


class Rig:
    def __init__(self, source: Source, videos: Sequence[Film]) -> None:
        self.source, self.videos, self.fps = source, videos, min(video.fps for video in videos)
        self.delays = [replace(delay, weight=SOUND_WEIGHT) for delay in sound_delays(videos, self.fps)]
        self.heard = solve_offsets(len(videos), self.delays)

    def solve(self) -> Round:
        """Alternate for a few rounds, and return the one whose poses explain the motion best."""
        offsets, rounds = self.heard, []
        for share in MOMENTS:
            print("Solving the cameras, and comparing their motion.", flush=True)
            rounds.append(found := self.measure(self.solve_moment(offsets, share)))
            changes = (np.nan_to_num(found.offsets) - np.nan_to_num(offsets))[list(found.solution.cameras)]
            if len(changes) and np.ptp(changes) < SETTLED and not found.unconfirmed:
                break
            offsets = found.offsets
        return max(rounds, key=lambda each: (each.agreement, len(each.solution.cameras)))

    def views(self, solution: Solution) -> dict[int, View]:
        views = {}
        for index, (camera, distortion) in solution.cameras.items():
            name, video = self.source.names[index], self.videos[index]
            views[index] = View(name, camera.resized(*video.size), video, "train", distortion, self.source.masks[name])
        return views

    def solve_moment(self, offsets: Float[np.ndarray, "videos"], share: float) -> Solution:
        """Solve poses from one moment of every video, but not the very start, where a camera shakes and finds its
        exposure.
        """
        known = np.nan_to_num(offsets) / self.fps
        starts = known - known.min()
        lengths = np.array([(video.frame_count - 1) / video.fps for video in self.videos])
        wait = share * np.clip((lengths - starts).min(), 0, MOTION_SECONDS)

        def picture(index: int) -> Picture:
            video, seconds = self.videos[index], float(min(starts[index] + wait, lengths[index]))
            pixels = video.preview(seconds * video.fps, size_within(video.size, SOLVE_PIXELS))
            video.close()
            return pixels, self.source.masks[self.source.names[index]]

        pairs = likely_pairs(self.videos, (starts + wait / 2).tolist())
        return solve_cameras(map(picture, range(len(self.videos))), pairs, panoramic=False)

    def measure(self, solution: Solution) -> Round:
        skipped = np.nan_to_num(self.heard - np.nan_to_num(self.heard).min()).round()
        motions = {}
        for index, view in self.views(solution).items():
            video = self.videos[index]
            step = video.fps / self.fps
            count = min((video.frame_count - 1) / step + 1 - skipped[index], MOTION_SECONDS * self.fps)
            if count >= MIN_FRAMES:
                motion = measure_motion(replace(view, first=skipped[index] * step, step=step), range(int(count)))
                if motion.change.any():
                    motions[index] = motion
        places, seen = list(motions), []
        for delay in motion_delays(list(motions.values())) if motions else ():
            first, second = places[delay.first], places[delay.second]
            seen.append(Delay(first, second, delay.frames + skipped[second] - skipped[first], delay.weight))
        confirmed = np.isfinite(solve_offsets(len(self.videos), seen))
        unconfirmed = (
            [index for index in places if not confirmed[index]] if confirmed.sum() >= MOST * len(places) else []
        )
        offsets = solve_offsets(len(self.videos), self.delays + seen)
        return Round(solution, offsets, unconfirmed, sum(delay.weight for delay in seen))
