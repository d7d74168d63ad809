"""The reproduction command, on the samples rewritten in the public datasets' layouts."""

import contextlib
import io
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

from benchmarks import reproduce
from dataparsers.reading import read_capture
from tests.support import commands


def as_n3dv(source, out):
    rows = []
    for view in read_capture(source).views:
        shutil.copy(view.media.path, out)
        (right, down, forward), lens = view.camera.rotation, view.camera.lens
        rows.append(
            [*np.transpose([down, right, -forward, view.camera.centre, (lens.height, lens.width, lens.fx)]).flat, 1, 9]
        )
    np.save(out / "poses_bounds.npy", rows)


def as_360roam(source, out):
    shutil.copytree(source / "images", out / "images")
    shutil.copy(source / "points.ply", out / "scene.ply")
    lists = {"train": [], "test": []}
    for view in read_capture(source).views:
        pose = np.vstack([np.column_stack([view.camera.rotation.T, view.camera.centre]), [0, 0, 0, 1]])
        lists[view.split].append({"rgb_file": view.media.path.name, "transform_matrix": pose.tolist()})
    (out / "pose_c2w.json").write_text(json.dumps(lists))


def as_ricoh360(source, out):
    shutil.copytree(source / "images", out / "imgs")
    shutil.copy(source / "test.txt", out)
    (model := out / "output_dir/colmap").mkdir(parents=True)
    (model / "cameras.txt").write_text("1 SIMPLE_PINHOLE 256 128 1 128 64\n")
    (model / "points3D.txt").touch()
    with (model / "images.txt").open("w") as images:
        for number, view in enumerate(read_capture(source).views, 1):
            turn = Rotation.from_matrix(view.camera.rotation).as_quat(scalar_first=True)
            print(number, *turn, *view.camera.translation, 1, view.media.path.name, end="\n\n", file=images)


@pytest.fixture
def table(monkeypatch, capsys, tmp_path):
    def call(program, *arguments, keep=False):
        with contextlib.redirect_stdout(io.StringIO()) as output:
            commands.padgs(*arguments) if program == "padgs" else commands.call(program, *arguments)
        return output.getvalue()

    def run(name, size, options):
        monkeypatch.setitem(reproduce.PROTOCOLS, name, replace(reproduce.PROTOCOLS[name], size=size))
        reproduce.main(name, tmp_path / "dataset", tmp_path / "work", train_options=options)
        lines = [line for line in capsys.readouterr().out.splitlines() if line.startswith("| ")]
        return {cells[0]: float(cells[1]) for cells in (line[2:].split(" | ") for line in lines[1:])}

    monkeypatch.setattr(reproduce, "call", call)
    (tmp_path / "dataset/scene").mkdir(parents=True)
    (tmp_path / "dataset/notes").mkdir()
    return run


def test_n3dv_holds_out_the_first_camera_and_names_what_departs(rig, table, tmp_path):
    as_n3dv(rig, tmp_path / "dataset/scene")
    rows = table("n3dv", (96, 54), "--first-frame-steps 150 --frame-steps 5")
    assert rows["scene (not the protocol: 9 frames)"] == rows["**Ours, standard: measured on these 1**"] > 14
    assert rows["PackUV (Rai et al.): published, on all scenes"] == 32.81
    (tmp_path / "dataset/scene/test.txt").write_text("cam03")
    with pytest.raises(SystemExit, match="must hold out cam00 alone"):
        table("n3dv", (96, 54), "")


@pytest.mark.parametrize(("name", "write", "rows"), [("360roam", as_360roam, 60), ("ricoh360", as_ricoh360, 64)])
def test_panoramas_are_scored_on_the_protocols_rows(name, write, rows, room, table, tmp_path):
    write(room, scene := tmp_path / "dataset/scene")
    found = table(name, (128, 64), "--max-num-iterations 60")
    assert found == table(name, (128, 64), "--max-num-iterations 60")
    config = tmp_path / f"work/scene/padgs/{name}/config.yml"
    commands.call("ns-render", "dataset", "--load-config", config, "--output-path", tmp_path, "--image-format", "png")
    scores = []
    for view in (view for view in read_capture(scene, 2).views if view.split == "test"):
        error = np.array(Image.open(tmp_path / f"test/rgb/{view.name}.png"), float) - view.photo().pixels
        scores.append(10 * np.log10(255**2 / np.mean(error[:rows] ** 2)))
    assert found["scene"] == pytest.approx(np.mean(scores), abs=0.02) and found["scene"] > 15
