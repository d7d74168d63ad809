"""Opens the footage that a calibration was paired with."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from dataparsers.capture.calibration import Shot
from dataparsers.capture.capture import View
from dataparsers.capture.depths import Depths
from dataparsers.capture.pairing import Pairing
from dataparsers.files.matching import listing
from dataparsers.files.numbering import Frames, aligned
from dataparsers.files.paths import is_video, view_names
from dataparsers.files.tracks import Track
from dataparsers.media.images import ImageSequence
from dataparsers.media.source import open_chapters

OWN_COUNTERS = "The cameras' frames do not share their numbers, so each camera starts at its own first frame."


def open_views(pairing: Pairing) -> tuple[list[View], list[str]]:
    """Return a view for each camera, and notes on how they were paired."""
    tracks = [*pairing.shots]
    clips = [track for track in tracks if track.labels]
    frames, by_number = aligned(clips)
    files: dict[Track, Frames] = dict(zip(clips, frames, strict=True))
    given = [shots[0].name for shots in pairing.shots.values() if shots[0].clip]
    names = given or view_names([track.path for track in tracks])
    views = [
        _view(name, files.get(track) or track.files or shots[0].files, shots)
        for name, (track, shots) in zip(names, pairing.shots.items(), strict=True)
    ]
    gaps = {view.name: [str(frame) for frame, file in enumerate(view.media.files) if not file] for view in views}
    missing = [f"{name} (frame {listing(frames, 4)})" for name, frames in gaps.items() if frames]
    notes = [f"The fit goes on without the frames that have no file: {listing(missing)}."] * bool(missing)
    return views, pairing.notes + [OWN_COUNTERS] * (len(clips) > 1 and not by_number) + notes


def _view(name: str, files: Frames, shots: Sequence[Shot]) -> View:
    shot, videos = shots[0], [file for file in files if file and is_video(file)]
    media = open_chapters(videos) if videos else ImageSequence(files, shot.fps)
    camera = replace(shot.camera, lens=shot.lens_for(media)) if shot.lens_for else shot.camera
    frames = {file: frame for frame, file in enumerate(files)}

    def by_frame(given: Mapping[Path, Path]) -> dict[int, Path]:
        """A picture that is none of the frames is the still that the camera was posed from."""
        return {frames.get(picture, 0): file for picture, file in given.items()}

    masks = {picture: mask for each in shots for picture, mask in each.masks.items()}
    depths = by_frame({picture: depth for each in shots for picture, depth in each.depths.items()})
    fixed = len({*masks.values()}) == 1 and len(masks) == sum(bool(file) for each in shots for file in each.files)
    return View(
        name,
        camera,
        media,
        "test" if any(each.split == "test" for each in shots) else "train",
        shot.distortion,
        mask_files=tuple({*masks.values()}) if fixed else (),
        frame_masks={} if fixed else by_frame(masks),
        depths=Depths(depths, shot.depth_unit) if depths else None,
    )
