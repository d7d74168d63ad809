"""What users stored with a release opens in every later one. The files in `released/` are never made again."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

from packuv_ns.core.scene_file import SceneFile
from tests.commands import call, evaluate

RELEASED = Path(__file__).parent / "released"


@pytest.mark.parametrize("path", ["1/outputs/rig/packuv/run/scene.mkv", "2/scene.mkv"])
def test_each_version_of_the_scene_file_decodes_to_the_same_bytes(path):
    scene, expected = SceneFile(RELEASED / path), json.loads((RELEASED / path[0] / "expected.json").read_text())
    assert scene.header.version == int(path[0])
    assert [hashlib.sha256(scene.atlas(i).tobytes()).hexdigest() for i in range(len(scene))] == expected["atlases"]


@pytest.mark.parametrize(("method", "capture"), [("packuv", "rig"), ("padgs", "room")])
def test_a_run_scores_as_it_did(method, capture, tmp_path):
    folder = shutil.copytree(RELEASED / "1", tmp_path / "release")
    run, expected = folder / "outputs" / capture / method / "run", json.loads((folder / "expected.json").read_text())
    (run / "config.yml").write_text((run / "config.yml").read_text().replace("FOLDER", json.dumps(str(folder))))
    scores = evaluate(run, tmp_path)
    assert {name: scores[name] for name in expected[method]} == pytest.approx(expected[method], abs=0.02)
    with pytest.raises(SystemExit, match="cannot resume"):
        call("ns-train", method, "--load-dir", run / "nerfstudio_models")
