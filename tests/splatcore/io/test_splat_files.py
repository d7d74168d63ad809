"""SPZ against its specification, and Gaussians in other axes."""

import gzip
import struct
import subprocess
from compression import zstd
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from splatcore.errors import InputError
from splatcore.io.splat_files import SUFFIXES, read_splats, write_splats
from splatcore.metrics.image import psnr
from splatcore.render.gaussians import Gaussians
from splatcore.render.rasterizer import render
from splatcore.render.rigid import in_axes
from tests.support import WEB
from tests.support.disks import files_of_at_most
from tests.support.scenes import NEAR, PINHOLE, posed, random_rows

# A half turn about x negates y and z, and so each harmonic that is odd in the two together:
# y, z, x; xy, yz, z², xz, x² − y²; y(3x² − y²), xyz, yz², z³, xz², z(x² − y²), x(x² − 3y²).
HALF_TURN = np.array([-1, -1, 1, -1, 1, 1, -1, 1, -1, 1, -1, -1, 1, -1, 1])


def sections(degree):
    """One Gaussian at (1, 2, −3) with the quaternion xyz = (0.1, 0.2, 0.3), and every SH coefficient ¼."""
    position = b"".join((4096 * value).to_bytes(3, "little", signed=True) for value in (1, 2, -3))
    x, y, z = (round(511 * 2**0.5 * value) for value in (0.1, 0.2, 0.3))
    rotation = struct.pack("<I", 3 << 30 | x << 20 | y << 10 | z)
    return [position, b"\xc0", b"\x80" * 3, bytes([96, 112, 128]), rotation, b"\xa0" * 3 * ((degree + 1) ** 2 - 1)]


def spz_file(path, version, degree=3, extensions=b""):
    parts = sections(degree)
    header = struct.pack("<IIIBBB", 0x5053474E, version, 1, degree, 12, 2 * bool(extensions))
    if version == 4:
        streams = [zstd.compress(part) for part in parts]
        table = b"".join(struct.pack("<QQ", *map(len, pair)) for pair in zip(streams, parts, strict=True))
        path.write_bytes(
            header + struct.pack("<BI12x", 6, 32 + len(extensions)) + extensions + table + b"".join(streams)
        )
    else:
        path.write_bytes(gzip.compress(header + b"\0" + b"".join(parts) + extensions))
    return path


@pytest.mark.parametrize(("version", "degree"), [(3, 3), (4, 3), (4, 4)])
@pytest.mark.filterwarnings("ignore:.*SH of degree 4")
def test_spz_is_read_from_right_up_back_and_written_to_it(version, degree, tmp_path):
    found = read_splats(spz_file(tmp_path / "in.SPZ", version, degree))
    assert found.means.tolist() == [[1, -2, 3]] and found.log_scales.tolist() == [[-4, -3, -2]]
    stored = Rotation.from_quat([0.1, 0.2, 0.3, 0.86**0.5]).as_matrix() * np.exp([-4, -3, -2])
    np.testing.assert_allclose(found.axes()[0].T, np.diag([1, -1, -1]) @ stored, atol=5e-4)
    np.testing.assert_allclose(found.sh[0, 1:, 0], HALF_TURN / 4)

    write_splats(tmp_path / "out.spz", found)
    content = gzip.decompress((tmp_path / "out.spz").read_bytes())
    position = [int.from_bytes(content[at : at + 3], "little", signed=True) / 2 ** content[13] for at in (16, 19, 22)]
    assert position == [1, 2, -3] and content[25:] == b"".join(sections(3)[1:])


@pytest.mark.parametrize("version", [3, 4])
@pytest.mark.parametrize(("system", "position"), [(6, [1, 2, -3]), (7, [-1, -2, -3]), (12, [1, 3, 2])])
def test_an_spz_that_names_its_axes_is_read_in_them(version, system, position, tmp_path):
    """Those are RDF, LUF and RFU. An extension that means nothing to us comes first."""
    extensions = struct.pack("<II3x", 0x12340001, 3) + struct.pack("<III", 0xADBE0003, 4, system)
    assert read_splats(spz_file(tmp_path / "a.spz", version, 1, extensions)).means.tolist() == [position]


@pytest.mark.parametrize("version", [3, 4])
def test_a_cut_or_later_spz_is_one_error(version, tmp_path):
    content = spz_file(path := tmp_path / "a.spz", version).read_bytes()
    for length in range(0, len(content), 7):
        path.write_bytes(content[:length])
        with pytest.raises(InputError, match="a.spz is not a whole"):
            read_splats(path)
    with pytest.raises(InputError, match="SPZ version 5"):
        read_splats(spz_file(path, 5))


@pytest.mark.parametrize("hand", [1, -1])
def test_gaussians_in_other_axes_look_the_same_to_a_camera_in_those_axes(hand):
    gaussians, camera, centre = Gaussians(random_rows(300, 0, 3)), posed(PINHOLE, 0), np.array([0.3, -2, 1])
    axes = hand * Rotation.random(random_state=1).as_matrix()
    moved = replace(
        camera, rotation=camera.rotation @ axes.T, translation=camera.translation + camera.rotation @ centre
    )
    expected = render(gaussians, camera, NEAR).rgb
    torch.testing.assert_close(render(in_axes(gaussians, axes, centre), moved, NEAR).rgb, expected, atol=2e-3, rtol=0)


@pytest.mark.parametrize("suffix", SUFFIXES.values())
def test_a_file_is_never_lost_to_a_second_one_or_to_a_full_disk(suffix, tmp_path):
    path, gaussians = tmp_path / f"a{suffix}", Gaussians(random_rows(500, 0, 1))
    write_splats(path, gaussians)
    before = path.read_bytes()
    for room in (100, len(before) - 1):
        with pytest.raises(InputError, match="File too large. Lift the limit"), files_of_at_most(room):
            write_splats(path, gaussians)
    assert list(tmp_path.iterdir()) == [path]
    with pytest.warns(UserWarning, match="is kept as"):
        write_splats(path, gaussians[:9])
    write_splats(tmp_path / f"b{suffix}", gaussians[:9])
    assert next(tmp_path.glob("*earlier-1*")).read_bytes() == before
    assert path.read_bytes() == (tmp_path / f"b{suffix}").read_bytes()


@pytest.mark.parametrize("degree", [0, 3])
def test_another_reader_finds_the_same_scene_in_every_format(degree, tmp_path):
    """The reader is PlayCanvas's SplatTransform, which gives all in a PLY's axes but leaves SPZ in its own."""
    rows = random_rows(600, 0, degree)
    rows[:, 14:] = rows[torch.arange(600) % 20, 14:]  # SOG's palette has room for these.
    for suffix in SUFFIXES.values():
        write_splats(tmp_path / f"a{suffix}", Gaussians(rows))
    for suffix in SUFFIXES.values():
        line = [WEB / "node_modules/.bin/splat-transform", "--quiet", "--overwrite", f"a{suffix}", "read.ply"]
        subprocess.run(line, cwd=tmp_path, check=True)
        read = in_axes(read_splats(tmp_path / "read.ply"), np.diag([1.0, -1, -1] if suffix == ".spz" else [1.0, 1, 1]))
        for camera in (posed(PINHOLE, seed) for seed in range(3)):
            assert psnr(*(render(each, camera, NEAR).pixels() for each in (read, Gaussians(rows)))) > 33, suffix
