"""`padgs publish`"""

from pathlib import Path

from padgs_ns.commands.baked import Baked
from splatcore.publish.site import as_text, check_destination, write_site


def publish(
    run: Path, out: Path, /, crop: str | None = None, tidy: bool = True, title: str | None = None, url: str = ""
) -> None:
    """Write a folder that shows the scene as a tour in a browser, from any static host.

    Args:
        run: The run's folder, or its config.yml.
        out: A new or empty folder.
        crop: Keep what is in the box X,Y,Z,X,Y,Z, in the coordinates of an upright export.
        tidy: With --crop, also remove the wisps that too few cameras see as part of anything solid.
        title: The page's. By default it is the folder's name.
        url: Where the folder will be, for the snippet and for the previews of links.
    """
    check_destination(out, url)
    write_site(Baked.of(run).tour(crop, tidy).site(as_text(title or out.resolve().name), url), out, url)
