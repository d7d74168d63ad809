"""What `publish` writes, and the parts of a scene that it and `export` hand on."""

import json
import shutil

import numpy as np
import pytest
import torch

import packuv_ns
from dataparsers.reading import read_capture
from dataparsers.samples import rig as sample
from dataparsers.samples.tracer import TracedImage
from splatcore.io.splat_files import read_splats
from splatcore.render.gaussians import Gaussians
from tests.support.commands import packuv, padgs


def exported(source, folder, frame, *options):
    packuv("export", source, folder, "--frames", f"{frame}:{frame + 1}", *options)
    return read_splats(folder / f"frame_{frame:05}.ply")


@pytest.mark.parametrize("alone", [False, True], ids=["in its run", "with no cameras"])
def test_the_performers_and_the_background_make_up_the_scene(alone, packuv_run, rig, tmp_path):
    source = shutil.copy(packuv_run / "scene.mkv", tmp_path) if alone else packuv_run
    parts = [
        exported(source, tmp_path / part, 4, "--only", part, "--world", "capture")
        for part in ("performers", "background")
    ]
    with packuv_ns.open(source) as scene:
        assert torch.equal(torch.cat([part.means for part in parts]).unique(dim=0), scene[4].means.unique(dim=0))
        assert sum(map(len, parts)) == len(scene[4])
        camera = next(view.camera for view in read_capture(rig).views if view.split == "test")
        drawn = scene.render(camera, parts[0]).alpha.numpy() > 0.5
    blank, shapes = TracedImage.blank(camera), sample.moving_shapes(5, 9, "enter")
    ball, moving = (blank.with_shapes(each, 0).covered() for each in (shapes[:1], shapes))
    print(drawn[ball].mean(), drawn[moving].mean(), drawn[~moving].mean())
    assert drawn[ball].mean() > 0.8 and drawn[moving].mean() > 0.7 and drawn[~moving].mean() < 0.02


def ball_and_wisps():
    """A solid ball of radius 0.3, faint blobs around it, and a far wall."""
    random, grey = torch.Generator().manual_seed(0), torch.full((1, 3), 0.5)
    around = torch.nn.functional.normalize(torch.randn(1100, 3, generator=random))
    parts = [(0.3 * around[:1000], 0.03, 0.9), (0.8 * around[1000:1020], 0.05, 0.15), (5 * around[1020:], 0.5, 0.9)]
    return Gaussians(
        torch.cat(
            [Gaussians.spheres(at, torch.full((len(at),), size), grey, opacity, 0).rows for at, size, opacity in parts]
        )
    )


def test_a_crop_keeps_what_is_solid_in_its_box(tmp_path):
    file, box = packuv_ns.write([ball_and_wisps()], tmp_path / "a.mkv"), "-1,-1,-1,1,1,1"
    assert len(exported(file, tmp_path / "all", 0, "--crop", box, "--no-tidy")) == 1020
    solid = exported(file, tmp_path / "tidy", 0, "--crop", box)
    assert len(solid) == 1000 and solid.means.norm(dim=1).max() < 0.31
    half = exported(file, tmp_path / "half", 0, "--crop", "1 1 1, 0 -1 -1")
    assert 400 < len(half) < 600 and half.means[:, 0].min() >= 0

    packuv("publish", file, tmp_path / "site", "--crop", box)
    start = json.loads((tmp_path / "site/scene.json").read_text())["start"]
    assert np.linalg.norm(start["target"]) < 0.05 and 0.6 < np.linalg.norm(start["position"]) < 1.2
    for options, message in (
        (["--crop", "1,2,3"], "two corners"),
        (["--crop", "9,9,9,10,10,10"], "leaves nothing. Most of the scene lies within -"),
        (["--only", "performers"], "Nothing moves"),
    ):
        for command in ("export", "publish"):
            with pytest.raises(SystemExit, match=message):
                packuv(command, file, tmp_path / "refused", *options)
    assert not (tmp_path / "refused").exists()


def test_a_box_is_in_the_coordinates_of_the_export(packuv_run, padgs_run, tmp_path):
    box, whole = "-0.5,-0.4,-2,1,2,0.7", exported(packuv_run, tmp_path / "whole", 0)
    low, high = torch.tensor([float(word) for word in box.split(",")]).view(2, 3)
    padgs("export", padgs_run, tmp_path / "room.ply")
    padgs("export", padgs_run, tmp_path / "part.ply", "--crop", box, "--no-tidy")
    pairs = [(whole, exported(packuv_run, tmp_path / "part", 0, "--crop", box, "--no-tidy"))]
    for everything, part in [*pairs, [read_splats(tmp_path / f"{name}.ply") for name in ("room", "part")]]:
        assert len(part) > 50 and torch.equal(
            part.means, everything.means[(everything.means.clamp(low, high) == everything.means).all(1)]
        )


def test_a_published_folder_gives_nothing_away_and_replaces_nothing(packuv_run, tmp_path):
    site, title = tmp_path / "site", '"><script>$x</script>'
    packuv("publish", packuv_run, site, "--title", title, "--url", "https://example.org/a&b", "--frames", "2:")
    files = {path.relative_to(site).as_posix(): path.read_bytes() for path in site.rglob("*.*")}
    assert files.keys() == {
        "index.html",
        "embed.html",
        "poster.jpg",
        "scene.json",
        "splat-player.js",
        "sound.m4a",
        "frames/0.bin",
    }
    assert not any(word.encode() in content for content in files.values() for word in (str(tmp_path.parent), "a rig"))
    assert b'src="https://example.org/a&amp;b/index.html"' in files["embed.html"]
    assert b"<script>$x" not in files["index.html"] + files["embed.html"]
    assert json.loads(files["scene.json"])["clip"]["frames"] == 6
    with pytest.raises(SystemExit, match="is not an empty folder"):
        packuv("publish", packuv_run, site)
    with pytest.raises(SystemExit, match="plain address"):
        packuv("publish", packuv_run, tmp_path / "other", "--url", "javascript:alert(1)")
