"""Version 3's records, and the files that other players are checked with."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from packuv_ns.core.format.changes import Changes
from packuv_ns.core.format.runs import deflate, inflate
from packuv_ns.core.format.texels import Texels
from packuv_ns.core.scene_file import SceneFile
from splatcore.cameras.camera import Camera
from splatcore.cameras.lens import Lens
from tests.packuv_ns.core.format.test_scene_file import ffmpeg
from tests.support import CHECKOUT
from tests.support.atlases import packing_for, slotted, texels_of, travelling, write
from tests.support.commands import packuv
from tests.support.documented_decoder import decode
from tests.support.scenes import random_rows

CONFORMANCE = CHECKOUT / "docs/conformance"


@pytest.mark.parametrize("seed", range(3))
def test_sources_come_back_in_any_order_even_at_a_seek_point(seed, tmp_path):
    packing = packing_for(seed)
    frames = travelling(packing, 33, 200, seed)
    assert sum(np.sum((frame.sources >= 0) & (frame.sources != frame.slots)) for frame in frames) > 1000
    frames[5] = replace(frames[5], sources=None)
    path = write(tmp_path / "a.mkv", packing, frames)
    scene = SceneFile(path)
    for index in np.random.default_rng(seed).permutation(33).tolist():
        np.testing.assert_equal(vars(scene.texels(index)), vars(frames[index]))
    for theirs, frame in zip(decode(path), frames, strict=True):
        np.testing.assert_allclose(theirs, packing.unpack(frame).rows, rtol=1e-4, atol=2e-3)


def test_a_later_releases_section_is_passed_over_or_refused_by_its_kind():
    packing = packing_for(0)
    frame, coder = texels_of(slotted(packing, random_rows(50, 0))), Changes(packing.header(50, 30, 0, 0.1))
    body = inflate(coder.describe(nothing := Texels.empty(14), frame, False).tobytes(), 10**6)

    def with_section(kind):
        return coder.apply(nothing, np.frombuffer(deflate([bytes([kind, 2, 0, 0, 0, 7, 7]), body]), np.uint8))

    assert np.array_equal(with_section(128).codes, frame.codes)
    with pytest.raises(ValueError, match="later release"):
        with_section(3)


def test_a_sound_track_does_no_harm(tmp_path):
    sound = ["-f", "lavfi", "-i", "sine=duration=1", "-map", "1", "-map", "0", "-c:v", "copy", "-c:a", "flac"]
    scene = SceneFile(ffmpeg(CONFORMANCE / "version-3.mkv", tmp_path / "a.mkv", *sound))
    assert len(scene) == 32 and torch.equal(scene[31].rows, SceneFile(CONFORMANCE / "version-3.mkv")[31].rows)


@pytest.mark.parametrize("name", ["version-1.mkv", "version-2.mkv", "version-3.mkv", "version-3.webm"])
def test_the_conformance_files_hold_what_is_listed_also_once_transcoded(name, tmp_path):
    expected, documented = json.loads((CONFORMANCE / "expected.json").read_text()), decode(CONFORMANCE / name)
    packuv("transcode", CONFORMANCE / name, tmp_path / "a.mkv")
    scenes = SceneFile(CONFORMANCE / name), SceneFile(tmp_path / "a.mkv")
    assert [scene.header.version for scene in scenes] == [int(name[8]), 3]
    for scene in scenes:
        for index, frame in expected["frames"].items():
            texels = scene.texels(int(index))
            assert (texels.slots.tolist(), texels.codes.tolist()) == (frame["slots"], frame["codes"])
            assert texels.sources.tolist() == frame["sources"] if "3" in name else texels.sources is None
            for rows in (scene[int(index)].rows, documented[int(index)]):
                np.testing.assert_allclose(rows, frame["gaussians"], atol=1e-4)
    lens = dict(expected["camera"])
    pose = [np.array(lens.pop(key)) for key in ("rotation", "translation")]
    picture = scenes[0].render(Camera(Lens("pinhole", **lens), *pose), 31).pixels()
    assert picture.max() > 50 and np.abs(picture - np.array(expected["picture"])).max() <= 1
