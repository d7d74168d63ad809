import numpy as np
import pytest
import torch
from scipy.io import wavfile

from packuv_ns.core.scene_file import SceneFile
from splatcore.io.sound import Sound, Take
from tests.support.atlases import packing_for, travelling, write
from tests.support.browser import chromium
from tests.support.commands import packuv
from tests.support.player import hosting

FRAMES = 130


@pytest.fixture(scope="module")
def browser():
    with chromium() as found:
        yield found


@pytest.fixture
def host(tmp_path_factory):
    with hosting(tmp_path_factory.getbasetemp()) as found:
        yield found


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """A made-up scene with sound and view-dependent colour, in five groups of frames."""
    folder, packing = tmp_path_factory.mktemp("clip"), packing_for(3)
    wavfile.write(folder / "tone.wav", 8000, np.sin(np.arange(8000 * FRAMES // 30) / 4).astype(np.float32) / 4)
    with torch.random.fork_rng():
        there = travelling(packing, 4, 200)
    for frame in there:
        frame.codes[:, 11:14] = frame.codes[:, 11:14] // 2 + 40  # A canvas holds nothing brighter than white.
    frames = [*there, *(type(frame)(frame.slots, frame.codes) for frame in there[::-1] * FRAMES)][:FRAMES]
    with SceneFile(write(folder / "a.mkv", packing, frames, sound=Sound((Take(folder / "tone.wav", 0),)))) as scene:
        yield scene


@pytest.fixture(scope="session")
def site(clip, tmp_path_factory):
    packuv("publish", clip.path, folder := tmp_path_factory.mktemp("sites") / "any path" / "é")
    return folder
