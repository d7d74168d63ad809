"""A scene as the files of a static site, each made when it is asked for."""

import html
import io
from collections.abc import Callable, Mapping
from functools import cache, partial
from importlib.resources import files
from pathlib import Path
from string import Template

import msgspec
import numpy as np
from PIL import Image
from rich.progress import track

from splatcore.errors import InputError
from splatcore.io.output import staged
from splatcore.publish.manifest import Manifest
from splatcore.render.gaussians import Gaussians
from splatcore.render.picture import Picture
from splatcore.render.rasterizer import render

PAGE, MANIFEST, POSTER, PLAYER = "index.html", "scene.json", "poster.jpg", "splat-player.js"
SOUND = "sound.m4a"
POSTER_SIZE, JPEG_QUALITY = (1200, 675), 80
SNIPPET = """\
<!-- {advice} -->
<iframe src="{folder}index.html" title="{title}" allow="fullscreen; xr-spatial-tracking"
  style="width: 100%; aspect-ratio: 16 / 9; border: 0"></iframe>
"""

Site = Mapping[str, Callable[[], bytes]]
"""What makes each file, by its path. Only the sound may be made while another is."""


def site_of(manifest: Manifest, shown: Callable[[], Gaussians], content: Site, url: str = "") -> Site:
    """Return the page and the player around a scene's own files. `url` is where the folder will be, if known."""
    if not (player := files(__package__) / PLAYER).is_file():
        raise InputError(f"{player} is missing: install this package again, or run make install in its checkout.")
    camera = manifest.start.camera(np.array(manifest.axes[2]), *POSTER_SIZE)
    text = {
        "title": html.escape(manifest.title),
        "folder": html.escape(url and url.removesuffix(PAGE).rstrip("/") + "/"),
    }
    page = Template((files(__package__) / "page.html").read_text("utf-8")).substitute(text)
    advice = "Paste this into your page." + " Put this folder's address before index.html." * (not url)
    return {
        **content,
        POSTER: cache(lambda: jpeg_bytes(render(shown(), camera, manifest.near))),
        PLAYER: player.read_bytes,
        "embed.html": SNIPPET.format(advice=advice, **text).encode,
        MANIFEST: partial(msgspec.json.encode, manifest),
        PAGE: page.encode,
    }


def as_text(name: str) -> str:
    """Return a name without the stray bytes that a file's may hold."""
    return name.encode(errors="replace").decode()


def jpeg_bytes(picture: Picture) -> bytes:
    Image.fromarray(picture.pixels()).save(content := io.BytesIO(), "JPEG", quality=JPEG_QUALITY)
    return content.getvalue()


def check_destination(out: Path, url: str) -> None:
    """Refuse what `write_site` could not use, before any work is done."""
    if out.exists() and (not out.is_dir() or any(out.glob("[!.]*"))):
        raise InputError(f"{out} already exists, and is not an empty folder: choose another name, or delete it.")
    if url and (not url.lower().startswith(("http://", "https://")) or set("@?#") & set(url)):
        raise InputError("--url must be the folder's plain address, such as https://example.org/scenes/dance/.")


def write_site(site: Site, out: Path, url: str) -> None:
    size = 0
    with staged(out) as staging:
        for name, make in track(site.items(), "Publishing", transient=True):
            (staging / name).parent.mkdir(exist_ok=True)
            size += (staging / name).write_bytes(make())
    print(f"Wrote {size / 1e6:.1f} MB to {out}. Copy it to {url or 'any static host'}; see embed.html to embed it.")
