"""Pictures are turned, mirrored and placed on the sphere as their metadata and their calibration say."""

from dataclasses import replace
from itertools import product

import av
import numpy as np
import pytest
from PIL import Image, ImageOps

from dataparsers.capture.capture import View
from dataparsers.capture.depths import Depths
from dataparsers.capture.framing import as_calibrated
from dataparsers.media.source import open_media
from dataparsers.reading import read_capture
from splatcore.cameras.camera import Camera
from splatcore.cameras.lens import Lens
from splatcore.errors import InputError
from tests.dataparsers.media.tools import encode, error, exif, gradient, played
from tests.support.capture_writers import HEIGHT, WIDTH, save_image, write_colmap, write_transforms

GPANO = {
    "FullPanoWidthPixels": 256,
    "FullPanoHeightPixels": 128,
    "CroppedAreaTopPixels": 24,
    "CroppedAreaImageHeightPixels": 64,
}


def view_of(path, size, stored=False, panoramic=False):
    lens = Lens.panorama(*size) if panoramic else Lens("pinhole", *size, 50, 50, size[0] / 2, size[1] / 2)
    return as_calibrated(View("a", Camera(lens, np.eye(3), np.zeros(3)), open_media(path)), stored)


def shown(path):
    with path.open("rb") as file:
        return np.array(ImageOps.exif_transpose(Image.open(file)).convert("RGB"))


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "avif"])
def test_orientation_is_applied_unless_the_calibration_ignores_it(tmp_path, suffix):
    for orientation in range(1, 9):
        Image.fromarray(gradient()).save(path := tmp_path / f"{orientation}.{suffix}", exif=exif(orientation))
        upright = shown(path)
        size = upright.shape[1::-1]
        assert error(view_of(path, size).photo().pixels, upright) < 1
        assert error(view_of(path, size).preview(0), upright) < 1
        assert error(view_of(path, (WIDTH, HEIGHT), stored=True).photo().pixels, gradient()) < 3
        if orientation > 4:  # The shape overrules what the layout usually means.
            assert error(view_of(path, size, stored=True).photo().pixels, upright) < 1
            assert error(view_of(path, (WIDTH, HEIGHT)).photo().pixels, gradient()) < 3


@pytest.mark.parametrize(("write", "turns"), [(write_colmap, 0), (write_transforms, 2)])
def test_the_layout_decides_a_half_turn(tmp_path, write, turns):
    write(tmp_path)
    Image.fromarray(gradient()).save(tmp_path / "images/cam1.png", exif=exif(3))
    np.testing.assert_array_equal(read_capture(tmp_path).views[0].photo().pixels, np.rot90(gradient(), turns))


@pytest.mark.parametrize("orientation", [3, 5, 6, 7, 8])
def test_masks_mattes_and_depth_line_up_however_they_are_stored(tmp_path, orientation):
    pixels = gradient()
    pixels[:10, :20] = 0
    Image.fromarray(pixels).save(path := tmp_path / "a.png", exif=exif(orientation))
    for stored, form in product([False, True], ["tagged", "stored", "upright"]):
        if orientation == 3 and form == ("upright" if stored else "stored"):
            continue  # Nothing tells that from a mask that is turned as the calibration is.
        marked, tags = (
            (shown(path) if form == "upright" else pixels)[..., 2] > 0,
            exif(orientation * (form == "tagged")),
        )
        Image.fromarray(marked).save(mask := tmp_path / "mask.png", exif=tags)
        Image.fromarray(marked.astype(np.uint16) * 1000).save(depth := tmp_path / "depth.png", exif=tags)
        view = view_of(path, (pixels if stored else shown(path)).shape[1::-1], stored)
        lit = view.photo().pixels[..., 2] > 0
        photo = replace(view, mask_files=(mask,), depths=Depths({0: depth})).photo()
        for found in (photo.mask, photo.depth > 0, replace(view, mattes={0: mask}).photo().alpha > 0):
            np.testing.assert_array_equal(found, lit)


@pytest.mark.parametrize(("degrees", "mirrored"), [(0, True), (90, True), (180, True), (270, True), (90, False)])
def test_a_display_matrix_is_followed_as_ffmpeg_follows_it(tmp_path, degrees, mirrored):
    with av.open(path := tmp_path / "a.mp4", "w") as container:
        stream = container.add_stream("libx264", 25, {"crf": "5"})
        stream.cctx.width, stream.cctx.height = WIDTH, HEIGHT
        stream.set_display_rotation(degrees, hflip=mirrored)
        container.mux([*stream.encode(av.VideoFrame.from_ndarray(gradient(), format="rgb24")), *stream.encode()])
    video = open_media(path)
    assert error(video.read(0), played(path, video.size)[0]) < 3


def test_pixels_that_are_not_square_are_stretched_if_the_calibration_was(tmp_path):
    path = encode(tmp_path / "a.mts", [gradient()] * 3, "-vf setsar=4/3 -c:v libx264 -pix_fmt yuv420p -crf 5")
    for width in (WIDTH, 85):
        assert error(view_of(path, (width, HEIGHT)).photo().pixels, gradient(width)) < 3


@pytest.mark.parametrize(("left", "width", "scale"), [(0, 256, 1), (200, 128, 1), (0, 256, 2)])
def test_a_cropped_panorama_takes_its_place_on_the_sphere(tmp_path, left, width, scale):
    whole, inside = gradient(256 // scale, 128 // scale), np.zeros((128 // scale, 256 // scale), bool)
    place = np.ix_(np.arange(24 // scale, 88 // scale), (left + np.arange(width // scale)) % len(whole[0]))
    inside[place] = True
    values = {**GPANO, "CroppedAreaLeftPixels": left, "CroppedAreaImageWidthPixels": width}
    form = "<GPano:{0}>{1}</GPano:{0}>" if left else 'GPano:{0}="{1}" '
    xmp = "".join(form.format(*pair) for pair in values.items()).encode()
    Image.fromarray(whole[place]).save(path := tmp_path / "a.jpg", xmp=xmp, quality=100, subsampling=0)
    view = view_of(path, whole[place].shape[1::-1], panoramic=True)
    assert view.camera.lens == Lens.panorama(256 // scale, 128 // scale)
    np.testing.assert_array_equal(view.photo().mask, inside)
    assert error(view.photo().pixels[inside], whole[inside]) < 1
    save_image(tmp_path / "mask.png", whole[place][..., 1] > 128)
    masked = replace(view, mask_files=(tmp_path / "mask.png",))
    np.testing.assert_array_equal(masked.photo().mask, inside & (whole[..., 1] > 128))


@pytest.mark.parametrize("size", [(128, 32), (64, 64)])
def test_a_cropped_panorama_with_no_metadata_is_refused(tmp_path, size):
    save_image(tmp_path / "a.png", gradient(*size))
    with pytest.raises(InputError, match=r"a.png: \d+×\d+ is not a whole 2:1 panorama"):
        view_of(tmp_path / "a.png", size, panoramic=True)
