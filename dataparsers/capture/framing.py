"""Which form of a picture its calibration describes: upright or as stored, and whole or cropped."""

from dataclasses import replace

from dataparsers.capture.capture import View
from dataparsers.capture.footage import is_panoramic, wraps_around
from dataparsers.media.images import ImageSequence, same_aspect
from dataparsers.media.source import Media
from dataparsers.media.sphere import Crop, PaddedPanorama
from splatcore.cameras.lens import Lens
from splatcore.errors import InputError


def as_calibrated(view: View, stored: bool) -> View:
    """Return the view with its pictures in the form that its lens describes.

    The lens's shape decides whether a quarter turn is applied. For a half turn, a mirror or a square picture it cannot,
    and then `stored` says whether the layout's tool ignores EXIF orientation. A video is then upright in any case.
    """
    lens, variants = view.camera.lens, view.media.variants(stored)
    fitting = (media for media in variants if same_aspect(media.size, (lens.width, lens.height)))
    view = replace(view, media=next(fitting, variants[0]))
    return _on_the_sphere(view) if lens.panoramic else view


def uncropped(media: Media) -> Media:
    """Return a panorama's pictures padded to the whole sphere, if their metadata says that they are a part of it."""
    if isinstance(media, ImageSequence) and (crop := Crop.of(media)) and crop.whole != crop.size:
        return PaddedPanorama(media, crop)
    return media


def _on_the_sphere(view: View) -> View:
    media = uncropped(view.media)
    if isinstance(media, PaddedPanorama):
        return replace(view, media=media, camera=replace(view.camera, lens=Lens.panorama(*media.size)))
    if is_panoramic(media) or (isinstance(media, ImageSequence) and Crop.of(media)):
        return view
    width, height = media.size
    # A whole sphere is often squeezed into 16:9, but never stored wider than 2:1.
    if width > 2 * height or wraps_around(media) is False:
        raise InputError(
            f"{media.path}: {width}×{height} is not a whole 2:1 panorama, and no XMP GPano metadata says which part "
            "of the sphere it shows; export the whole panorama, or pad it to 2:1 and mask the padding"
        )
    return view
