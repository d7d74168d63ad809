"""Whatever a run stores is checked when it is read, and a full disk is named with advice that works."""

import shutil

import pytest

import packuv_ns
import padgs_ns
from splatcore.errors import InputError
from splatcore.io.storage import load_state
from tests.support.commands import call, train
from tests.support.disks import BLOCK, files_of_at_most, zero_block
from tests.support.releases import run_folder
from tests.test_released import RECORDED, unpacked


def test_no_block_of_a_state_can_be_lost_unnoticed(tmp_path):
    source = run_folder(RECORDED, "padgs-stopped") / "resume.pt"
    size = source.stat().st_size
    for start in [*range(0, size, 5 * BLOCK), size - BLOCK]:
        zero_block(path := shutil.copyfile(source, tmp_path / "resume.pt"), start)
        with pytest.raises(InputError, match="resume.pt is damaged"):
            load_state(path)


@pytest.mark.parametrize("name", ["resume.pt", "cameras.pt", "config.yml", "scene.jsonl", "scene.mkv"])
def test_a_run_with_a_damaged_file_is_not_resumed(name, tmp_path):
    run = run_folder(unpacked(RECORDED, tmp_path), "packuv-stopped")
    zero_block(run / name)
    with pytest.raises(SystemExit, match=rf"\AError: .*{name}.* (damaged|lost frames).*\Z"):
        call("ns-train", "packuv", "--load-dir", run, "--vis", "tensorboard")


@pytest.mark.parametrize("name", ["nerfstudio_models/*", "cameras.pt", "config.yml"])
def test_a_run_with_a_damaged_file_is_not_exported(name, tmp_path):
    run = run_folder(unpacked(RECORDED, tmp_path), "padgs-finished")
    zero_block(path := next(run.glob(name)))
    with pytest.raises(SystemExit, match=rf"\AError: .*{path.name}.* damaged.*\Z"):
        call("ns-export", "gaussian-splat", "--load-config", run / "config.yml", "--output-dir", tmp_path)
    if name != "cameras.pt":
        with pytest.raises(InputError, match="damaged"):
            padgs_ns.open(run)


def test_a_disk_that_is_full_from_the_start_leaves_a_fit_that_can_be_started_again(tmp_path):
    rig, options = shutil.copytree(RECORDED / "rig", tmp_path / "rig"), {"frames": ":1", "first_frame_steps": 1}
    advice = "File too large. Lift the limit .* then start the fit again in the same way: nothing of it was saved"
    for room in (1000, 50_000):  # Too little for cameras.pt, and for resume.pt.
        with pytest.raises(InputError, match=advice), files_of_at_most(room):
            packuv_ns.fit(rig, tmp_path / "run", check_pictures=False, **options)
    assert len(packuv_ns.open(packuv_ns.fit(rig, tmp_path / "run", check_pictures=False, **options))) == 1
    line = ["--first-frame-steps", 1, "packuv-data", "--frames", ":1", "--check-pictures", False]
    with pytest.raises(SystemExit, match=advice), files_of_at_most(50_000):
        train("packuv", rig, tmp_path, *line)
    assert len(packuv_ns.open(train("packuv", rig, tmp_path, *line))) == 1
