import pytest

from dataparsers.samples import write_rig, write_room
from tests.commands import train


@pytest.fixture(scope="session")
def rig(tmp_path_factory):
    folder = tmp_path_factory.mktemp("captures") / "a rig é"
    write_rig(folder, frames=9, width=192, height=108, seed=3)
    return folder


@pytest.fixture(scope="session")
def room(tmp_path_factory):
    folder = tmp_path_factory.mktemp("captures") / "room"
    write_room(folder, width=256, seed=3)
    return folder


@pytest.fixture(scope="session")
def packuv_run(rig, tmp_path_factory):
    steps = ["--first-frame-steps", 500, "--frame-steps", 96]
    return train("packuv", rig, tmp_path_factory.mktemp("runs"), *steps, "packuv-data", "--frames", "1:")


@pytest.fixture(scope="session")
def padgs_run(room, tmp_path_factory):
    return train("padgs", room, tmp_path_factory.mktemp("runs"), "--max-num-iterations", 400)
