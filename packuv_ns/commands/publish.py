"""`packuv publish`"""

from pathlib import Path

from packuv_ns.commands.opening import cameras_of, open_scene
from packuv_ns.core.delivery.clip_site import ClipSite
from packuv_ns.core.delivery.selection import Part, Selection
from packuv_ns.core.standing import upright_of
from splatcore.io.crop import Box
from splatcore.process.frame_range import select_frames
from splatcore.publish.site import as_text, check_destination, write_site


def publish(
    file_or_run: str,
    out: Path,
    /,
    frames: str = ":",
    only: Part | None = None,
    crop: str | None = None,
    tidy: bool = True,
    title: str | None = None,
    url: str = "",
    sound: bool = True,
) -> None:
    """Write a folder that plays in a browser, from any static host.

    Args:
        file_or_run: A scene.mkv by its path or HTTP URL, or a run's folder.
        out: A new or empty folder.
        frames: A:B or A:B:STEP, counted from the start of the file. B is left out.
        only: Keep just what moves, or just the rest.
        crop: Keep what is in the box X,Y,Z,X,Y,Z, in the coordinates of an upright export.
        tidy: With --crop, also remove the wisps that too few cameras see as part of anything solid.
        title: The page's. By default it is the folder's name.
        url: Where the folder will be, for the snippet and for the previews of links.
        sound: Publish the sound track too.
    """
    check_destination(out, url)
    with open_scene(file_or_run) as scene:
        chosen = select_frames(frames, len(scene), file_or_run)
        box = None if crop is None else Box.parse(crop, upright_of(scene))
        part = scene[chosen.start : chosen.stop : chosen.step]
        kept = Selection(scene, cameras_of(scene), only, box, tidy).frames(chosen) if only or box else None
        site = ClipSite(part, kept, isolated=only == "performers" or box is not None)
        write_site(site.published(as_text(title or out.resolve().name), url, sound), out, url)
