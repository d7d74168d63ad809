"""Colours, alpha and fields come out as the formats define them, and as a player shows them."""

import struct
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms
from skimage.color import rgb2xyz, xyz2rgb

from dataparsers.media.source import open_media
from dataparsers.reading import read_capture
from tests.dataparsers.media.tools import encode, error, ffmpeg, gradient, played
from tests.support.capture_writers import HEIGHT, WIDTH, save_image, write_transforms

# Adobe RGB (1998): its primaries in XYZ under D65, and under D50 as its ICC profile has them.
ADOBE = np.array([[0.57667, 0.18556, 0.18823], [0.29734, 0.62736, 0.07529], [0.02703, 0.07069, 0.99134]])
ADOBE_D50 = np.array([[0.60974, 0.20528, 0.14919], [0.31111, 0.62567, 0.06322], [0.01947, 0.06087, 0.74457]])
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
SUBJECT = np.zeros((HEIGHT, WIDTH), np.uint8)
SUBJECT[16:32, 16:48] = 255


def adobe_profile():
    numbers = [struct.pack(">3i", *np.round(65536 * xyz).astype(int)) for xyz in (*ADOBE_D50.T, ADOBE_D50.sum(1))]
    tags = {
        name: b"XYZ \0\0\0\0" + xyz for name, xyz in zip([b"rXYZ", b"gXYZ", b"bXYZ", b"wtpt"], numbers, strict=True)
    }
    tags |= {name: b"curv" + struct.pack(">IIH6x", 0, 1, 563) for name in (b"rTRC", b"gTRC", b"bTRC")}
    start = 132 + 12 * len(tags)
    table = b"".join(struct.pack(">4sII", name, start + 20 * index, 20) for index, name in enumerate(tags))
    body = SRGB[4:128] + struct.pack(">I", len(tags)) + table + b"".join(tags.values())
    return struct.pack(">I", 4 + len(body)) + body


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_an_icc_profile_is_converted_to_srgb(tmp_path, suffix):
    def read(profile):
        Image.fromarray(gradient()).save(tmp_path / f"a.{suffix}", icc_profile=profile)
        return open_media(tmp_path / f"a.{suffix}").read(0)

    stored = read(b"")
    expected = 255 * xyz2rgb((stored / 255) ** (563 / 256) @ ADOBE.T)
    assert error(read(adobe_profile()), expected) < 0.6 and error(stored, expected) > 8
    for harmless in (SRGB, b"not a profile"):
        np.testing.assert_array_equal(read(harmless), stored)


@pytest.mark.parametrize("kind", ["half", "float"])
def test_exr_is_linear_light(tmp_path, kind):
    light = rgb2xyz(gradient()) @ np.linalg.inv(rgb2xyz(np.eye(3)))
    planes = np.dstack([light, np.ones_like(SUBJECT)]) * (SUBJECT[..., None] / 510)
    raw = f"-f rawvideo -pix_fmt gbrapf32le -s {WIDTH}x{HEIGHT} -i - -format {kind}".split()
    ffmpeg(*raw, tmp_path / "a.exr", given=planes.transpose(2, 0, 1)[[1, 2, 0, 3]].astype("<f4").tobytes())
    expected = np.dstack([gradient(), np.full_like(SUBJECT, 255)]) * (SUBJECT[..., None] / 510)
    assert np.abs(open_media(tmp_path / "a.exr").read(0) - expected).max() < 1.5


@pytest.mark.parametrize(("size", "matrix"), [((1280, 720), "bt709"), ((720, 1280), "bt709"), ((720, 576), "bt601")])
def test_an_untagged_matrix_follows_from_the_size(tmp_path, size, matrix):
    flat = np.full((size[1], size[0], 3), (220, 60, 30), np.uint8)
    options = f"-vf scale=out_color_matrix={matrix},setparams=colorspace=unknown -pix_fmt yuv420p -preset ultrafast"
    assert error(open_media(encode(tmp_path / "a.mp4", [flat], options)).read(0), flat) < 1.5


def hdr_signal(colours, transfer):
    """Encode SDR colours as ITU-R BT.2100 defines it, with white at 203 cd/m² on a display of 1,000."""
    to_bt2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
    light = 203 * (colours / 255) ** 2.4 @ to_bt2020.T
    if transfer == "smpte2084":
        power = (light / 10_000) ** 0.1593
        return ((0.8359 + 18.8516 * power) / (1 + 18.6875 * power)) ** 78.8438
    scene = light / 1000 * (light @ [0.2627, 0.6780, 0.0593] / 1000)[..., None] ** (1 / 1.2 - 1)
    return np.where(scene < 1 / 12, np.sqrt(3 * scene), 0.17883 * np.log((12 * scene - 0.28467).clip(1e-9)) + 0.55991)


@pytest.mark.parametrize("transfer", ["arib-std-b67", "smpte2084"])
def test_hdr_is_tone_mapped(tmp_path, transfer):
    """Hues must come back. Greys are compared with the usual zimg and Hable chain, whose curve differs a little."""
    colours = np.array([[200, 60, 40], [60, 160, 70], [50, 70, 190], [220, 170, 140], [118] * 3, [255] * 3])
    colours = np.concatenate([colours, colours // 2])
    chart = (255 * hdr_signal(colours, transfer)).round().astype(np.uint8)[None].repeat(16, 0).repeat(16, 1)
    tags = f"-color_trc {transfer} -color_primaries bt2020 -colorspace bt2020nc"
    display = "-x264-params mastering-display=G(8500,39850)B(6550,2300)R(35400,14600)WP(15635,16450)L(10000000,1)"
    options = f"-vf scale=out_color_matrix=bt2020,format=yuv420p10le -qp 0 {tags} {display}"
    path = encode(tmp_path / "a.mp4", [chart], options)
    hable = "zscale=t=linear,format=gbrpf32le,zscale=p=bt709,tonemap=hable:desat=0,zscale=t=bt709:m=bt709"
    mapped, washed_out = (played(path, chart.shape[1::-1], chain)[0, 8, 8::16] for chain in (hable, "null"))
    found = open_media(path).read(0)[8, 8::16]

    def chromaticity_error(pixels):
        return error(*(255.0 * part / part.sum(1, keepdims=True) for part in (pixels, colours)))

    assert chromaticity_error(found) < 0.6 * chromaticity_error(washed_out)
    greys = np.ptp(colours, 1) == 0
    np.testing.assert_allclose(found[greys], mapped[greys], rtol=1 / 6)


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mts", "-c:v libx264 -crf 5 -g 6"), ("a.mxf", "-c:v mpeg2video -q:v 1 -g 6 -bf 2"), ("a.mov", "-c:v prores")],
)
def test_interlaced_video_is_deinterlaced_in_any_order(tmp_path, name, codec):
    fields = np.zeros((40, HEIGHT, WIDTH, 3), np.uint8)
    for index, field in enumerate(fields):
        field[:, index : index + 12] = 255
    options = f"-vf interlace=lowpass=0 -flags +ildct+ilme -top 1 -pix_fmt yuv422p {codec}"
    video = open_media(encode(tmp_path / name, fields, options, rate=50))
    assert (video.fps, video.frame_count) == (25, 20)
    in_order = [video.read(frame) for frame in range(20)]
    assert error(played(video.path, video.size), fields[::2]) > 3 > 2 * error(np.array(in_order), fields[::2])
    for frame in (12, 6, 19, 0, 7):
        np.testing.assert_array_equal(video.read(frame), in_order[frame])


def save_transparent(path, rgba):
    if path.suffix in (".mov", ".webm"):
        codec = "prores_ks -profile:v 4444 -pix_fmt yuva444p10le" if path.suffix == ".mov" else "libvpx-vp9 -lossless 1"
        return encode(path, [rgba] * 2, f"-c:v {codec}")
    image = Image.fromarray(rgba)
    if path.stem == "palette":
        image.quantize().save(path)
    elif path.stem == "key":
        image.convert("RGB").save(path, transparency=(0, 255, 0))
    elif path.stem == "deep":
        cv2.imwrite(path, rgba[..., [2, 1, 0, 3]].astype(np.uint16) * 257)
    else:
        image.save(path, lossless=True, exact=True)
    return path


@pytest.mark.parametrize(
    "name", ["a.png", "palette.png", "key.png", "deep.png", "a.tif", "deep.tif", "a.webp", "a.mov", "a.webm"]
)
def test_nothing_is_left_of_what_lies_under_transparency(tmp_path, name):
    write_transforms(tmp_path)
    rgba = np.dstack([np.where(SUBJECT[..., None], (200, 40, 90), (0, 255, 0)), SUBJECT]).astype(np.uint8)
    media = open_media(save_transparent(tmp_path / name, rgba))
    view = replace(read_capture(tmp_path, 3).views[0], media=media)
    expected = cv2.resize(
        rgba * (SUBJECT[..., None] / 255), view.photo().alpha.shape[::-1], interpolation=cv2.INTER_AREA
    )
    assert error(view.photo().alpha, expected[..., 3]) < 0.2 and not view.photo().pixels[expected[..., 3] == 0].any()
    bound = 2 if name == "a.webm" else 1  # Its chroma has half the resolution, so the encoder mixes both at the edge.
    assert max(error(pixels, expected[..., :3]) for pixels in (view.photo().pixels, view.preview(0))) < bound


@pytest.mark.parametrize("name", ["a.png", "deep.png", "a.tif", "deep.tif", "a.webp", "a.webm"])
def test_an_opaque_alpha_channel_changes_nothing(tmp_path, name):
    (tmp_path / "rgb").mkdir()
    opaque = save_transparent(tmp_path / name, np.dstack([gradient(), np.full_like(SUBJECT, 255)]))
    if name == "a.webm":
        plain = encode(tmp_path / "rgb" / name, [gradient()] * 2, "-c:v libvpx-vp9 -lossless 1 -pix_fmt yuv420p")
    else:
        save_image(plain := tmp_path / "rgb/a.png", gradient())
    np.testing.assert_array_equal(open_media(opaque).read(0), open_media(plain).read(0))


def test_each_frame_has_its_own_matte_and_mask(tmp_path):
    write_transforms(tmp_path, "videos")
    view = read_capture(tmp_path).views[0]
    save_image(grey := tmp_path / "grey.png", SUBJECT.repeat(2, 0).repeat(2, 1) // 2)
    save_image(rgba := tmp_path / "rgba.png", np.dstack([gradient(), ~SUBJECT]))
    save_image(fixed := tmp_path / "fixed.png", gradient()[..., 0] > 128)
    save_image(own := tmp_path / "own.png", SUBJECT)
    matted = replace(view, mattes={0: grey, 1: rgba}, mask_files=(fixed,), frame_masks={1: own})
    for frame, alpha, mask in [(0, SUBJECT // 2, True), (1, ~SUBJECT, SUBJECT > 0)]:
        photo = matted.photo(frame)
        np.testing.assert_array_equal(photo.alpha, alpha)
        np.testing.assert_allclose(photo.pixels, view.photo(frame).pixels * (alpha[..., None] / 255), atol=0.5)
        np.testing.assert_array_equal(photo.mask, mask & (gradient()[..., 0] > 128))
    assert matted.photo(2).absent
