"""`packuv info`, `transcode`, `export` and `import`."""

import json

import cv2
import numpy as np
import pytest
import torch
import trimesh
from scipy.spatial import KDTree

from dataparsers.reading import read_capture
from packuv_ns.core.format.codecs import CODECS
from packuv_ns.core.plan import VideoPlan
from packuv_ns.core.scene_file import SceneFile
from splatcore.io.splat_files import read_splats, write_splats
from splatcore.metrics.image import psnr
from splatcore.render.gaussians import Gaussians
from splatcore.render.rasterizer import render
from tests.packuv_ns.core.fit.test_sequence import fit_clip, views
from tests.support.atlases import packing_for, slotted, texels_of, write
from tests.support.commands import packuv
from tests.support.scenes import NEAR, PINHOLE, posed, random_rows


def picture(gaussians, camera=None, near=NEAR):
    return render(gaussians, camera or posed(PINHOLE, 0), near).pixels()


def read_with_trimesh(path):
    vertices = trimesh.load(path).metadata["_ply_raw"]["vertex"]["data"]
    terms = sum(name.startswith("f_rest") for name in vertices.dtype.names) // 3
    names = [*"xyz", *(f"scale_{i}" for i in range(3)), *(f"rot_{i}" for i in range(4)), "opacity"]
    names += [f"f_dc_{c}" for c in range(3)] + [f"f_rest_{c * terms + k}" for k in range(terms) for c in range(3)]
    return Gaussians(torch.tensor(np.column_stack([vertices[name] for name in names])))


@pytest.fixture
def shiny(tmp_path):
    """Two frames with SH of degree 2, in a grid whose axes are not the world's."""
    packing = packing_for(2)
    return write(tmp_path / "shiny.mkv", packing, [texels_of(slotted(packing, random_rows(400, s, 2))) for s in (0, 1)])


def test_info_describes_a_run(packuv_run, capsys):
    packuv("info", packuv_run / "scene.mkv", "--json")
    facts, size = json.loads(capsys.readouterr().out), (packuv_run / "scene.mkv").stat().st_size
    assert [facts[key] for key in ("frames", "first_frame", "fps", "whole", "bytes")] == [8, 1, 30, True, size]


def test_info_says_that_a_file_is_cut_short(shiny, capsys):
    shiny.write_bytes(shiny.read_bytes()[:-2000])
    packuv("info", shiny)
    assert "cut short or still being written. Its first 1 frames" in capsys.readouterr().out


def test_transcoding_through_every_codec_keeps_every_bit(shiny, tmp_path):
    path = shiny
    for codec in reversed(CODECS):
        packuv("transcode", path, path := tmp_path / "new" / f"{codec}.mkv", "--codec", codec)
    packuv("transcode", path, tmp_path / "tail.mkv", "--frames", "1:")
    tail = SceneFile(tmp_path / "tail.mkv")
    assert (len(tail), tail.first_frame) == (1, 1) and np.array_equal(tail.atlas(0), SceneFile(shiny).atlas(1))


def test_the_lossy_setting_is_smaller_and_keeps_occupancy_and_position(rig, tmp_path):
    source, view = tmp_path / "scene.mkv", read_capture(rig).views[4]
    fit_clip(source, [view.photo for view in views(rig)], range(3), VideoPlan(200, 48, coarseness=0, nodes=False))
    packuv("transcode", source, tmp_path / "lossy.mkv", "--loss", 1)
    packuv("transcode", source, tmp_path / "first.mkv", "--frames", ":1")
    exact, lossy, first = SceneFile(source), SceneFile(tmp_path / "lossy.mkv"), (tmp_path / "first.mkv").stat().st_size
    assert (tmp_path / "lossy.mkv").stat().st_size - first < 0.7 * (source.stat().st_size - first)
    assert np.array_equal(exact.atlas(0), lossy.atlas(0))
    for index in range(1, len(exact)):
        assert np.array_equal(exact.texels(index).slots, lossy.texels(index).slots)
        error = (exact[index].means - lossy[index].means).norm(dim=1)
        assert 0 < error.max() < 0.5 * exact[index].log_scales.amax(1).exp().median()
        assert (exact[index].sh - lossy[index].sh).abs().max() * 0.2821 < 0.06
    assert psnr(*(picture(scene[-1], view.camera, exact.near) for scene in (exact, lossy))) > 40


def test_an_exported_ply_renders_as_the_frame_does(shiny, tmp_path):
    packuv("export", shiny, tmp_path / "out", "--world", "capture")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["frame_00000.ply", "frame_00001.ply"]
    exported, frame = read_with_trimesh(tmp_path / "out/frame_00001.ply"), SceneFile(shiny)[1]
    assert (
        psnr(picture(exported), picture(frame)) > 60 > psnr(picture(Gaussians(frame.rows[:, :14])), picture(frame)) + 20
    )


@pytest.mark.parametrize(
    ("kind", "name"), [("compressed-ply", "frame_00001.compressed.ply"), ("spz", "frame_00001.spz")]
)
def test_the_small_formats_look_the_same(kind, name, shiny, tmp_path):
    packuv("export", shiny, tmp_path / "out", "--format", kind, "--frames", "1:", "--world", "capture")
    assert [path.name for path in (tmp_path / "out").iterdir()] == [name]
    assert psnr(picture(read_splats(tmp_path / "out" / name)), picture(SceneFile(shiny)[1])) > 33


@pytest.mark.parametrize("name", ["a.ply", "a.spz"])
def test_a_world_in_millimetres_keeps_its_sizes_and_places(name, tmp_path):
    rows = random_rows(200, 0)
    rows[:, :3], rows[:, 3:6] = 4000 * rows[:, :3], 1 + 3 * torch.rand(200, 3)
    write_splats(tmp_path / name, Gaussians(rows))
    torch.testing.assert_close(read_splats(tmp_path / name).rows[:, :6], rows[:, :6], atol=0.04, rtol=0)


def test_atlas_pngs_hold_the_planes(shiny, tmp_path):
    packuv("export", shiny, tmp_path / "out", "--format", "png")
    tiles, atlas = cv2.imread(str(tmp_path / "out/frame_00001.png"), cv2.IMREAD_UNCHANGED), SceneFile(shiny).atlas(1)
    assert np.array_equal(np.hsplit(np.vsplit(tiles, 14)[4], 3)[1], atlas[13])


def test_atlas_pngs_never_replace_another_header(shiny, tmp_path):
    packuv("export", shiny, tmp_path / "out", "--format", "png", "--frames", ":1")
    packuv("export", shiny, tmp_path / "out", "--format", "png", "--frames", "1:")
    (tmp_path / "atlas.json").write_text("mine")
    with pytest.raises(SystemExit, match="atlas.json already exists"):
        packuv("export", shiny, tmp_path, "--format", "png")
    assert (tmp_path / "atlas.json").read_text() == "mine"


def test_an_imported_sequence_looks_the_same_and_its_still_part_is_free(tmp_path, capsys):
    rows, folder = random_rows(2000, 0, 1), tmp_path / "plys é"
    rows[:300, :3] = rows[0, :3] + 1e-5 * torch.randn(300, 3)  # More than a cell has slots for.
    rows[:, 10].clamp_(min=-3)
    folder.mkdir()
    frames = []
    for number in (1, 2, 10):
        rows = rows[torch.randperm(2000)]
        rows[:50, :3] += 0.05
        frames.append(Gaussians(rows.clone()))
        extra = rows[:3].clone()
        extra[0, 0], extra[1:, 10] = torch.nan, -30
        write_splats(folder / f"t{number}.ply", Gaussians(torch.cat([rows, extra])))
    (folder / "t10.ply").rename(folder / "t10.PLY")
    packuv("import", folder, tmp_path / "a.mkv", "--fps", 24)
    printed, scene = capsys.readouterr().out, SceneFile(tmp_path / "a.mkv")
    assert (
        "6 of 6,009 Gaussians were dropped as too faint" in printed
        and "3 of 6,009 Gaussians were dropped for" in printed
    )
    for ours, theirs in zip(scene, frames, strict=True):
        assert len(ours) == 2000 and KDTree(ours.means).query(theirs.means)[0].max() < 1e-3
        assert psnr(picture(ours), picture(theirs)) > 35
    assert scene.fps == 24 and (scene.atlas(1) != scene.atlas(2)).any(0).sum() <= 100


def test_bad_input_is_one_line_and_nothing_is_lost(shiny, tmp_path):
    write_splats(tmp_path / "cut.ply", Gaussians(random_rows(9, 0)))
    (tmp_path / "cut.ply").write_bytes((tmp_path / "cut.ply").read_bytes()[:-9])
    trimesh.PointCloud(np.eye(3)).export(tmp_path / "points.ply")
    (tmp_path / "frame_00001.ply").write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    cases = {
        ("transcode", shiny, shiny): "already exists",
        ("transcode", shiny, tmp_path / "b.mkv", "--loss", "nan"): "--loss",
        ("export", shiny, tmp_path): "frame_00001.ply already exists",
        ("export", shiny, tmp_path / "frame_00001.ply"): "cannot be written",
        ("export", shiny, tmp_path / "out", "--frames", "2:"): "selects none of the 2 frames",
        ("import", tmp_path / "cut.ply", tmp_path / "b.mkv"): "cut.ply is not a whole",
        ("import", tmp_path / "points.ply", tmp_path / "b.mkv"): "points.ply is not a whole",
        ("import", tmp_path / "absent", tmp_path / "b.mkv"): "does not exist",
        ("info", tmp_path / "points.ply"): "not a Matroska file",
    }
    for arguments, cause in cases.items():
        with pytest.raises(SystemExit, match=rf"\AError: .*{cause}.*\Z"):
            packuv(*arguments)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
