"""What users stored with a release opens in every later one. The files in `released/` are never made again."""

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from packuv_ns.core.scene_file import SceneFile
from splatcore.metrics.image import psnr
from tests.support.commands import call, evaluate
from tests.support.releases import load_pictures, pictures_of, run_folder

RELEASED = Path(__file__).parent / "released"
RECORDED = RELEASED / "3cfc1f7"
SCORES = json.loads((RECORDED / "psnr.json").read_text())


def unpacked(release, tmp_path):
    folder = shutil.copytree(release, tmp_path / "release")
    for config in folder.rglob("config.yml"):
        config.write_text(config.read_text().replace("FOLDER", str(folder)))
    return folder


def atlases(run):
    with SceneFile(run / "scene.mkv") as scene:
        return [hashlib.sha256(scene.atlas(index).tobytes()).hexdigest() for index in range(len(scene))]


@pytest.mark.parametrize("path", ["1/outputs/rig/packuv/run", "2"])
def test_each_version_of_the_scene_file_decodes_to_the_same_bytes(path):
    assert SceneFile(RELEASED / path / "scene.mkv").header.version == int(path[0])
    assert atlases(RELEASED / path) == json.loads((RELEASED / path[0] / "expected.json").read_text())["atlases"]


@pytest.mark.parametrize(("method", "capture"), [("packuv", "rig"), ("padgs", "room")])
def test_a_run_from_before_resuming_scores_as_it_did(method, capture, tmp_path):
    folder = unpacked(RELEASED / "1", tmp_path)
    run, expected = folder / "outputs" / capture / method / "run", json.loads((folder / "expected.json").read_text())
    scores = evaluate(run, tmp_path)
    assert {name: scores[name] for name in expected[method]} == pytest.approx(expected[method], abs=0.02)
    with pytest.raises(SystemExit, match="cannot resume"):
        call("ns-train", method, "--load-dir", run / "nerfstudio_models")


@pytest.mark.parametrize("name", [name for name in SCORES if (RECORDED / "pictures" / name / "stored").exists()])
def test_a_run_renders_and_exports_the_recorded_pictures(name, tmp_path):
    found = pictures_of(run_folder(unpacked(RECORDED, tmp_path), name), tmp_path / "pictures")
    expected = load_pictures(RECORDED / "pictures" / name / "stored")
    assert found.keys() == expected.keys()
    for key, picture in expected.items():
        assert np.abs(found[key].astype(int) - picture).max() <= 1, key


@pytest.mark.parametrize("name", SCORES)
def test_a_run_resumes_to_the_recorded_pictures(name, tmp_path):
    """Another processor or thread count rounds differently, so the steps that are left do not repeat exactly.

    A frame that the release had not finished, or a plain fit of panoramas, goes on by today's method. So it is judged
    by the held-out score alone.
    """
    run, method = run_folder(unpacked(RECORDED, tmp_path), name), name.split("-")[0]
    stored = atlases(run) if method == "packuv" and "first-frame" not in name else []
    call("ns-train", method, "--load-dir", run, "--vis", "tensorboard")
    if method == "packuv":
        assert SceneFile(run / "scene.mkv").header.version == (1 if "plain" in name else 3)
        assert len(atlases(run)) == 5 and atlases(run)[: len(stored)] == stored
    found = pictures_of(run, tmp_path / "pictures")
    expected = load_pictures(RECORDED / "pictures" / name / ("resumed" if "stopped" in name else "stored"))
    if method == "packuv":
        fitted = ["export", *(f"{place:05d}" for place, frame in enumerate((0, 2, 4)) if frame < len(stored))]
        expected = {key: expected[key] for key in fitted}
    if name not in ("packuv-stopped-in-the-first-frame", "padgs-plain-stopped"):
        assert min(psnr(found[key], picture) for key, picture in expected.items()) > 33
    assert evaluate(run, tmp_path)["psnr"] > SCORES[name] - 0.3
