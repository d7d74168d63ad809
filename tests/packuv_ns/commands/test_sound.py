"""Sound, from a capture to the scene file and on from there. FFmpeg's own program reads it back."""

import shutil
import subprocess
from contextlib import closing

import numpy as np
import pytest
from scipy.io import wavfile
from scipy.signal import correlate

import packuv_ns
from dataparsers.capture.sound import sound_of
from dataparsers.reading import read_capture
from packuv_ns.core.format.codecs import CODECS
from packuv_ns.core.format.container import Container
from packuv_ns.core.format.writer import SceneWriter
from splatcore.errors import InputError
from splatcore.io.sound import RATE, Sound, Take
from tests.support.atlases import packing_for, wandering, write
from tests.support.commands import packuv
from tests.support.footage import add_sound

NOISE = np.random.default_rng(0).integers(-4000, 4000, 3 * RATE, np.int16)
FRAME = RATE // 30


def heard(path):
    line = ["ffmpeg", "-v", "error", "-i", path, "-af", "pan=mono|c0=c0", "-ar", str(RATE), "-f", "s16le", "-"]
    return np.frombuffer(subprocess.run(line, check=True, capture_output=True).stdout, np.int16)


def start_of(part, whole=NOISE):
    return correlate(whole.astype(float), part.astype(float)).argmax() - len(part) + 1


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    folder, packing = tmp_path_factory.mktemp("sound"), packing_for(0)
    wavfile.write(folder / "a.wav", RATE, np.column_stack([NOISE, NOISE]))
    return write(folder / "a.mkv", packing, wandering(packing, 70, 99, 0.1), sound=Sound((Take(folder / "a.wav", 0),)))


def test_a_fit_stores_the_sound_of_its_own_frames(packuv_run, rig):
    stored, true = heard(packuv_run / "scene.mkv"), wavfile.read(rig / "audio.wav")[1]
    assert len(stored) == 8 * FRAME and np.corrcoef(stored, true[FRAME:])[0, 1] > 0.9999


def test_a_camera_gives_its_sound_on_the_common_clock(rig, tmp_path):
    capture = shutil.copytree(rig, tmp_path / "rig")
    (capture / "audio.wav").write_text("no sound")
    with pytest.raises(InputError, match="audio.wav holds no sound"):
        sound_of(read_capture(capture))
    (capture / "audio.wav").unlink()
    assert sound_of(read_capture(capture)) is None

    # The first camera's microphone is off. The second started two frames early.
    add_sound(capture / "videos/cam00.mp4", 0 * NOISE[: 9 * FRAME], RATE)
    add_sound(capture / "videos/cam01.mp4", NOISE[: 9 * FRAME] / 2**15, RATE)
    (capture / "sync.json").write_text('{"cam01": 0.066667}')
    blocks = sound_of(read_capture(capture)).starting_at(1 / 30).blocks()
    assert start_of(np.concatenate([next(blocks) for _ in range(9)])[:, 0]) == 3 * FRAME


def test_chapters_play_end_to_end_and_a_gap_is_silent(scene):
    takes = Take(scene.with_name("a.wav"), -0.5, 1.5), Take(scene.with_name("lost.wav"), 0, 2), Take(scene, -2)
    blocks, found = Sound(takes).starting_at(0.25).blocks(), np.empty(0)
    while len(found) < 3 * RATE:
        found = np.append(found, next(blocks)[:, 0])
    quarter = RATE // 4
    assert not found[:quarter].any() and np.array_equal(found[quarter : 5 * quarter], NOISE[:RATE])
    assert not found[6 * quarter : 7 * quarter].any() and np.array_equal(found[7 * quarter :][:RATE], NOISE[:RATE])


@pytest.mark.parametrize("name", [*(f"{codec}.mkv" for codec in CODECS), "vp9.webm"])
def test_transcoding_cuts_the_sound_with_the_frames(name, scene, tmp_path):
    packuv("transcode", scene, out := tmp_path / name, "--codec", out.stem, "--frames", "41:49:2")
    with packuv_ns.open(out) as short:
        assert len(short) == 4 and len(short[3]) > 0
    samples = heard(out)
    assert abs(start_of(samples) - 41 * FRAME) < FRAME / 10 and abs(len(samples) - 8 * FRAME) < FRAME / 10


def test_publishing_and_editing_keep_the_sound_unless_told_not_to(scene, tmp_path):
    packuv("publish", scene, tmp_path / "site", "--frames", "33:")
    assert abs(start_of(heard(tmp_path / "site/sound.m4a")) - 33 * FRAME) < FRAME / 10
    with packuv_ns.open(scene) as whole, pytest.warns(match="were dropped"):
        assert np.array_equal(heard(packuv_ns.write(whole[:3], tmp_path / "edited.mkv")), NOISE[: 3 * FRAME])
    packuv("publish", scene, tmp_path / "quiet", "--no-sound")
    packuv("transcode", scene, tmp_path / "quiet.mkv", "--no-sound", "--frames", ":2")
    with packuv_ns.open(tmp_path / "quiet.mkv") as quiet:
        assert quiet.sound is None and not (tmp_path / "quiet/sound.m4a").exists()


def test_a_longer_track_that_ffmpeg_added_leaves_the_frames_alone(scene, tmp_path):
    line = ["ffmpeg", "-v", "error", "-i", scene, "-i", scene.with_name("a.wav"), "-map", "0:v", "-map", "1"]
    subprocess.run([*line, "-c:v", "copy", "-c:a", "flac", tmp_path / "dubbed.mkv"], check=True)
    with packuv_ns.open(tmp_path / "dubbed.mkv") as dubbed, packuv_ns.open(scene) as own:
        assert len(dubbed) == 70 and np.array_equal(dubbed.atlas(69), own.atlas(69))


@pytest.mark.parametrize("fps", [1, 29.97, 240])
def test_sound_holds_no_frame_back_from_the_disk(fps, scene, tmp_path):
    with packuv_ns.open(scene) as source:
        source.header.fps = fps
        with SceneWriter(tmp_path / "a.mkv", source.header, sound=source.sound) as writer:
            writer.append(source.texels(0))
            for index in range(1, 8):
                writer.append(source.texels(index))
                with closing(Container(writer.path)) as growing:
                    assert growing.length >= index
