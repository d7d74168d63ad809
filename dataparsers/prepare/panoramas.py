"""`padgs prepare`: poses for 360° photos, or for frames of a 360° video."""

from pathlib import Path

from PIL import Image
from tyro.conf import Positional

from dataparsers.capture.absence import tell
from dataparsers.capture.capture import View
from dataparsers.capture.footage import check_stitched, is_panoramic, wraps_around
from dataparsers.files.paths import is_video
from dataparsers.media.images import ImageSequence
from dataparsers.media.pixels import AbsentPicture, on_black
from dataparsers.media.source import Film, Media, open_chapters
from dataparsers.prepare.frames import choose_frames
from dataparsers.prepare.output import Source, new_capture, report, write_capture
from dataparsers.prepare.solve import MIN_VIEWS, solve_cameras
from splatcore.cameras.photo import size_within
from splatcore.errors import InputError

SOLVE_PIXELS = 3200 * 1600
SEAMS_CHECKED = 5
JPEG_OPTIONS = {"quality": 97, "subsampling": "4:4:4"}


def prepare_panoramas(src: Positional[Path], out: Positional[Path], *, max_frames: int = 150) -> None:
    """Make a capture from equirectangular photos or one equirectangular video, by solving their poses.

    Args:
        src: A folder of photos, or one video. It is not changed.
        out: A new or empty folder for the capture. It refers to the photos, or holds the video's chosen frames.
        max_frames: The most frames to take from a video.
    """
    if max_frames < MIN_VIEWS:
        raise InputError(f"--max-frames must be at least {MIN_VIEWS}, not {max_frames}.")
    source, out = Source(src), out.expanduser().resolve()
    stills = open_panoramas(source)
    names, masks = source.names, [source.masks[name] for name in source.names]
    with new_capture(source, out) as folder:
        if isinstance(video := stills[0], Film):
            print(f"Choosing among the {video.frame_count} frames of {video.path.name}.", flush=True)
            stills = save_frames(video, choose_frames(video, max_frames), folder / "images")
            names, masks = [still.path.stem for still in stills], masks * len(stills)
        if len(stills) < MIN_VIEWS:
            raise InputError(f"{source.path}: poses need panoramas from {MIN_VIEWS} or more places, not {len(stills)}")
        print(f"Solving {len(stills)} panoramas.", flush=True)
        pictures = (still.preview(0, size_within(still.size, SOLVE_PIXELS)) for still in stills)
        solution = solve_cameras(zip(pictures, masks, strict=True), panoramic=True)
        if not solution.cameras:
            raise InputError(
                f"{source.path}: its {len(stills)} panoramas failed to register; "
                "they must show the same detailed scene from places a step or two apart"
            )
        views = [
            View(names[index], camera.resized(*stills[index].size), stills[index], mask_files=masks[index])
            for index, (camera, _) in solution.cameras.items()
        ]
        write_capture(folder, source, views, solution)
    report("padgs", out, [still.path.name for still in stills], solution, source.notes)


def open_panoramas(source: Source) -> list[Media]:
    if is_video(source.files[0]) and len(source.files) > 1:
        raise InputError(
            f"{source.path}: it holds {len(source.files)} videos; name one, or for a rig run packuv prepare"
        )
    opened = open_chapters if is_video(source.files[0]) else ImageSequence
    media: list[Media] = [opened(track.files) for track in source.tracks]
    check_stitched(media[0])
    if plain := next((own for own in media if not is_panoramic(own)), None):
        width, height = plain.size
        raise InputError(f"{plain.path}: {width}×{height} is an ordinary pinhole picture, not a 2:1 panorama")
    wraps = [wraps_around(own) for own in media[:SEAMS_CHECKED]]
    if not any(wraps) and wraps.count(False) > len(wraps) / 2:
        raise InputError(
            f"{media[wraps.index(False)].path}: its left and right edges do not meet, so it is not a 360° panorama"
        )
    source.check_masks(media)
    return media


def save_frames(video: Film, frames: list[int], folder: Path) -> list[Media]:
    folder.mkdir()
    files = [folder / f"{video.frame_name(frame)}.jpg" for frame in frames]
    for frame, file in zip(frames, files, strict=True):
        try:
            Image.fromarray(on_black(video.read(frame))).save(file, None, **JPEG_OPTIONS)
        except AbsentPicture as absence:
            tell(absence)
    video.close()
    return [ImageSequence((file,)) for file in files if file.exists()]
