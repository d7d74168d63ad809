"""`ns-train padgs` with its switches, `padgs export` and `padgs eval`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from nerfstudio.utils.eval_utils import eval_setup
from PIL import Image
from safetensors.torch import save_file
from torchmetrics.functional.image import lpips as peer
from torchvision.models.vgg import cfgs, make_layers

from dataparsers.reading import read_capture
from dataparsers.samples.output import aimed
from splatcore.cameras.camera import FLIP_GL
from splatcore.cameras.lens import Lens
from splatcore.io.splat_files import read_splats
from splatcore.metrics import lpips
from splatcore.metrics.image import psnr
from splatcore.render.picture import to_bytes
from splatcore.render.rasterizer import render
from tests.padgs_ns.core.test_method import traced, with_rig
from tests.support.commands import call, evaluate, padgs, train
from tests.test_released import RELEASED

CAPTURE = ["--world", "capture"]
SMALL = ["padgs-data", "--downscale-factor", 4]


def scored(capsys, *arguments):
    capsys.readouterr()
    padgs("eval", *arguments)
    return json.loads(capsys.readouterr().out)


def test_every_export_is_the_baked_scene_and_looks_like_the_decoder(padgs_run, room, tmp_path, capsys):
    call("ns-export", "gaussian-splat", "--load-config", padgs_run / "config.yml", "--output-dir", tmp_path)
    padgs("export", padgs_run, tmp_path / "folder", *CAPTURE)
    padgs("export", padgs_run / "config.yml", tmp_path / "a.compressed.ply", *CAPTURE)
    padgs("export", padgs_run, tmp_path, "--format", "spz", *CAPTURE)
    scene, lens = eval_setup(padgs_run / "config.yml")[1].model.scene, Lens("pinhole", 96, 96, 48, 48, 48, 48)
    centres = [view.camera.centre for view in read_capture(room).views if view.split == "test"]
    cameras = [aimed(lens, centre, centre + way) for centre in centres for way in ((1, 0, 0), (-1, 1, 0), (0, -1, 2))]
    truth = np.vstack([traced(camera).pixels for camera in cameras])

    def score(gaussians):
        pictures = [render(gaussians(camera), camera, scene.near).rgb.permute(1, 2, 0) for camera in cameras]
        return psnr(to_bytes(torch.cat(pictures)), truth)

    decoder = score(scene.gaussians)
    for name in ("splat.ply", "folder/scene.ply", "a.compressed.ply", "scene.spz"):
        baked = read_splats(tmp_path / name)
        assert baked.sh[:, 1:].abs().max() > 0.01 and score(lambda camera, baked=baked: baked) > decoder - 0.5 > 20
    plain, baked = scored(capsys, padgs_run)["psnr"], scored(capsys, padgs_run, "--baked")["psnr"]
    assert plain == pytest.approx(evaluate(padgs_run, tmp_path)["psnr"]) and plain - 0.5 < baked != plain


def test_a_released_run_exports(tmp_path):
    folder = shutil.copytree(RELEASED / "1", tmp_path / "release")
    config = folder / "outputs/room/padgs/run/config.yml"
    config.write_text(config.read_text().replace("FOLDER", json.dumps(str(folder))))
    padgs("export", config, tmp_path / "old.ply", *CAPTURE)
    view, expected = read_capture(folder / "room").views[1], json.loads((folder / "expected.json").read_text())
    picture = render(read_splats(tmp_path / "old.ply"), view.camera, 0.1).rgb.permute(1, 2, 0)
    assert view.split == "test" and psnr(to_bytes(picture), view.photo().pixels) > expected["padgs"]["psnr"] - 1.5


def test_bad_exports_are_refused(padgs_run, packuv_run, tmp_path):
    (taken := tmp_path / "a.ply").write_text("mine")
    cases = {
        (padgs_run, taken): "already exists",
        (padgs_run, tmp_path / "b.ply", "--format", "spz"): "ends in .spz",
        (packuv_run, tmp_path / "b.ply"): "not a run of padgs",
        (tmp_path, tmp_path / "b.ply"): "cannot be read",
    }
    for arguments, cause in cases.items():
        with pytest.raises(SystemExit, match=cause):
            padgs("export", *arguments)
    assert list(tmp_path.iterdir()) == [taken] and taken.read_text() == "mine"


@pytest.mark.parametrize(
    ("options", "plan"),
    [
        (["--effort", "paper"], {"tau": 0.9, "blur": 0.3, "paper": True, "find_tripod": False}),
        (["--dagd", False, "--weight-map", False, "--fine-filter", False], {"tau": 0, "dagd": False, "blur": 0.3}),
        (["--daom", True, "--refine-poses", True], {"tau": 0.9, "refine_poses": True}),
    ],
)
def test_each_switch_trains_scores_and_exports(options, plan, room, tmp_path):
    run = train("padgs", room, tmp_path, "--max-num-iterations", 100, *options, *SMALL)
    report = json.loads((run / "report.json").read_text())
    assert plan.items() <= report["plan"].items() and bool(report["anchors"]) == report["plan"]["dagd"]
    assert evaluate(run, tmp_path)["ws_psnr"] > 17
    padgs("export", run, tmp_path / "a.ply")
    assert len(read_splats(tmp_path / "a.ply")) == report["gaussians"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--daom", False, "--pipeline.model.tau", 0.5], "cannot go with"),
        (["--dagd", False, "--daom", True], "cannot go with"),
        (["--max-anchors", 5], "at least 1000"),
    ],
)
def test_switches_that_clash_are_refused(options, cause, room, tmp_path):
    with pytest.raises(SystemExit, match=cause):
        train("padgs", room, tmp_path, *options)
    assert not list(tmp_path.iterdir())


def test_photos_join_panoramas_and_a_tripod_is_neither_fitted_nor_scored(room, tmp_path, capsys):
    capture, random = shutil.copytree(room, tmp_path / "room"), np.random.default_rng(0)
    for view in read_capture(room).views:
        Image.fromarray(with_rig(view.photo(), random)[0].pixels).save(capture / f"images/{view.name}.png")
    calibration = json.loads((capture / "transforms.json").read_text())
    lens = {"camera_model": "OPENCV", "w": 96, "h": 64, "fl_x": 80, "fl_y": 80, "cx": 48, "cy": 32}
    for index, x in enumerate((0.6, 0.8, 1.0, 1.2)):
        camera = aimed(Lens("pinhole", 96, 64, 80, 80, 48, 32), (x, 0.3, 1.2), (1, 2, 0.7))
        Image.fromarray(traced(camera).pixels).save(capture / f"images/photo{index}.png")
        pose = np.vstack([np.column_stack([camera.rotation.T @ FLIP_GL, camera.centre]), [0, 0, 0, 1]]).tolist()
        calibration["frames"].append({"file_path": f"images/photo{index}.png", "transform_matrix": pose, **lens})
    (capture / "transforms.json").write_text(json.dumps(calibration))
    (capture / "test.txt").write_text("pano04\nphoto1\n")
    run = train("padgs", capture, tmp_path, "--max-num-iterations", 200)
    assert "masked as the tripod" in " ".join(capsys.readouterr().out.split())
    found = evaluate(run, tmp_path)
    assert found["psnr"] > 23 and found["psnr_std"] < 2.5 and "psnr_lat_-90_-60" in found


def test_lpips_is_torchmetrics_and_ignores_what_a_mask_hides(padgs_run, room, tmp_path, capsys, monkeypatch):
    torch.manual_seed(0)
    layers, weights = make_layers(cfgs["D"]), tmp_path / "vgg.safetensors"
    for layer in layers[::1]:
        if hasattr(layer, "weight"):
            torch.nn.init.kaiming_normal_(layer.weight)
    save_file({f"features.{name}": value for name, value in layers.state_dict().items()}, weights)
    first, second = (view.photo().pixels[32:96, :64] for view in read_capture(room).views[:2])
    model, mask = lpips.network(weights), np.ones((64, 64), bool)
    monkeypatch.setattr(peer, "_get_tv_model_features", lambda *arguments: layers)
    pair = (torch.tensor(picture).permute(2, 0, 1)[None] / 255 for picture in (first, second))
    expected = float(peer.learned_perceptual_image_patch_similarity(*pair, net_type="vgg"))
    assert lpips.distance(model, first, second, mask) == pytest.approx(expected, rel=0.02)
    mask[:, 40:] = False
    assert lpips.distance(model, first, np.where(mask[..., None], first, second), mask) == 0
    assert 0 < scored(capsys, padgs_run, "--lpips-weights", weights)["lpips"] < expected
    with pytest.raises(SystemExit, match="VGG16's weights cannot be read"):
        padgs("eval", padgs_run, "--lpips-weights", Path(__file__))
