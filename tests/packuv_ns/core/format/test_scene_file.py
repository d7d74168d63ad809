"""`scene.mkv`: every codec, any order, other programs, and damage."""

import json
import subprocess
import sys

import av
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from packuv_ns.core.format.codecs import CODECS, from_picture, to_picture
from packuv_ns.core.format.texels import Texels
from packuv_ns.core.format.writer import SceneWriter
from packuv_ns.core.scene_file import SceneFile
from splatcore.errors import InputError
from tests.support.atlases import packing_for, slotted, texels_of, wandering, write
from tests.support.documented_decoder import decode
from tests.support.scenes import random_rows

every_codec = pytest.mark.parametrize("codec", CODECS)


def ffmpeg(source, target, *options):
    subprocess.run(["ffmpeg", "-v", "error", "-i", f"file:{source}", *options, f"file:{target}"], check=True)
    return target


def packets(path):
    with av.open(path) as container:
        return [(packet.pos, packet.size) for packet in container.demux() if packet.size]


@every_codec
@settings(max_examples=6, deadline=None, derandomize=True)
@given(
    sh_degree=st.integers(0, 3),
    layers=st.integers(1, 8),
    room=st.integers(1, 1300),
    count=st.sampled_from([0, 3, 400, 10_000]),
    frames=st.sampled_from([1, 4, 33]),
    churn=st.sampled_from([0, 0.02, 1]),
    fps=st.sampled_from([1, 23.976, 30000 / 1001, 240, 5000]),
    order=st.randoms(use_true_random=False),
)
def test_frames_come_back_bit_for_bit_in_any_order(
    tmp_path_factory, codec, sh_degree, layers, room, count, frames, churn, fps, order
):
    packing, path = packing_for(sh_degree, room, layers), tmp_path_factory.mktemp("scene") / "it's take: [1] | é.mkv"
    atlases = wandering(packing, frames if count < 1000 else min(frames, 4), count, churn)
    with SceneFile(write(path, packing, atlases, codec, fps)) as scene:
        assert (len(scene), scene.whole, scene.fps) == (len(atlases), True, fps)
        for index in order.sample(range(len(atlases)), min(len(atlases), 8)):
            assert np.array_equal(scene.atlas(index), atlases[index])


@every_codec
def test_a_copy_by_ffmpeg_and_the_documented_decoder_agree_with_ours(codec, tmp_path):
    packing = packing_for(1, 100)
    atlases = wandering(packing, 3 if codec == "plain" else 32, 60, 0.02)
    copy = ffmpeg(write(tmp_path / "a.mkv", packing, atlases, codec), tmp_path / "b.mkv", "-map", "0", "-c", "copy")
    with SceneFile(copy) as scene:
        assert np.array_equal(scene.atlas(-1), atlases[-1])
        for index, (ours, theirs) in enumerate(zip(scene, decode(copy), strict=True)):
            assert np.array_equal(scene.atlas(index), atlases[index]) and len(ours) == (atlases[index][13] > 0).sum()
            np.testing.assert_allclose(theirs, ours.rows, rtol=1e-4, atol=2e-3)
        assert json.loads((tmp_path / "a.mkv.json").read_text()) == json.loads(scene.header.text())


@pytest.mark.parametrize("name", ["h264", "hevc", "vp9"])
def test_the_smallest_picture_is_exact_when_predicted_from_beyond_its_edges(name):
    codec, random = CODECS[name], np.random.default_rng(0)
    width, height = codec.size_for(1)
    encoder, decoder = av.CodecContext.create(codec.encoder, "w"), av.CodecContext.create(name, "r")
    encoder.width, encoder.height, encoder.pix_fmt, encoder.options = width, height, codec.pixel_format, codec.options
    for index in range(200):
        data = random.integers(0, 256 if index % 3 else 3, int(1.5 * width * height * random.random() ** 3), np.uint8)
        picture = to_picture(data, width, height, codec.pixel_format)
        picture.pts = index
        (decoded,) = decoder.decode(*encoder.encode(picture))
        assert np.array_equal(from_picture(decoded, 10**6), from_picture(picture, 10**6))


def test_gaussians_far_from_their_slots_come_back(tmp_path):
    packing = packing_for(0)
    cloud = slotted(packing, random_rows(500, 0))
    cloud.move(torch.randn(len(cloud), 3))
    assert torch.equal(
        SceneFile(write(tmp_path / "a.mkv", packing, [texels_of(cloud)]))[0].rows, cloud.gaussians().rows
    )


def test_seek_points_lean_on_a_plate_until_it_is_stale(tmp_path):
    packing = packing_for(0, 3000)
    atlases = wandering(packing, 45, 3000, 0.001) + wandering(packing, 50, 3000, 0.001, seed=1)
    sizes = [size for _, size in packets(write(tmp_path / "a.mkv", packing, atlases))]
    assert [index for index, size in enumerate(sizes) if size > sizes[0] / 4] == [0, 45, 60]
    assert np.median(sizes) < sizes[0] / 50
    scene = SceneFile(tmp_path / "a.mkv")
    for index in (94, 31, 90, 59, 60, 0):
        assert np.array_equal(scene.atlas(index), atlases[index])


def test_vp9_is_what_a_browser_decodes(tmp_path):
    packing = packing_for(0)
    path = write(tmp_path / "a.webm", packing, wandering(packing, 2, 100, 0.1), "vp9")
    with av.open(path) as container:
        assert (container.streams[0].profile, container.streams[0].cctx.pix_fmt) == ("Profile 0", "yuv420p")
    assert b"webm" in path.read_bytes()[:40] and len(SceneFile(path)[1]) > 50


@every_codec
def test_a_file_cut_short_opens_up_to_its_last_whole_frame(codec, tmp_path):
    packing = packing_for(0, 100)
    atlases = wandering(packing, 35, 300, 0.2)
    path = write(tmp_path / "a.mkv", packing, atlases, codec)
    start, size = packets(path)[33]
    path.write_bytes(path.read_bytes()[: start + size // 2])
    with pytest.warns(UserWarning, match="cut short.* 33 frames"), SceneFile(path) as scene:
        assert not scene.whole and np.array_equal(scene.atlas(-1), atlases[32])
        assert np.array_equal(scene.atlas(5), atlases[5])


@every_codec
def test_a_file_that_is_being_written_lacks_only_its_newest_frame(codec, tmp_path):
    packing = packing_for(0, 100)
    atlases = wandering(packing, 4, 300, 0.2)
    with SceneWriter(tmp_path / "a.mkv", packing.header(600, 30, 0, 0.1), codec) as writer:
        for atlas in atlases:
            writer.append(Texels.of(atlas))
        with pytest.warns(UserWarning, match="still being written"):
            assert np.array_equal(SceneFile(tmp_path / "a.mkv").atlas(2), atlases[2])


@every_codec
def test_a_damaged_frame_is_never_shown(codec, tmp_path):
    packing = packing_for(0, 100)
    atlases = wandering(packing, 34, 600, 0.02)
    path, random, refused = write(tmp_path / "a.mkv", packing, atlases, codec), np.random.default_rng(0), 0
    data, (start, size) = path.read_bytes(), packets(path)[2]
    for offset in random.integers(0, min(size, 300), 6):
        damaged = bytearray(data)
        damaged[start + offset] ^= 0x5A
        path.write_bytes(damaged)
        with SceneFile(path) as scene:
            for index in (1, 2, 3, 32):
                try:
                    assert np.array_equal(scene.atlas(index), atlases[index])
                except InputError as error:
                    assert index in (2, 3) and f"Frame {index} " in str(error)
                    refused += 1
    assert refused >= 3


def test_a_damaged_header_is_caught(tmp_path):
    packing = packing_for(0)
    path = write(tmp_path / "a.mkv", packing, wandering(packing, 1, 50, 0))
    path.write_bytes(path.read_bytes().replace(b'"near":0.1', b'"near":0.7'))
    with pytest.raises(InputError, match="checksum"):
        SceneFile(path)[0]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda header: header.update(version=4, grid=None), "format version 4"),
        (lambda header: header.update(capacity=10**15), "capacity"),
        (lambda header: header.update(capacity=2000), "calls for"),
        (lambda header: header["grid"].update(layers=10**6), "layers"),
        (lambda header: header["grid"].update(u_edges=[0] * 4096), "u_edges"),
        (lambda header: header["quantizer"].update(core=0), "core"),
        (lambda header: header["quantizer"]["low"].pop(), "SH degree"),
        (lambda header: header.update(fps="__import__('os')"), "fps"),
        (lambda header: header.update(near=float("nan")), "malformed"),
    ],
)
def test_a_newer_or_absurd_header_is_refused(change, cause, tmp_path):
    packing = packing_for(0)
    path = write(tmp_path / "a.mkv", packing, wandering(packing, 1, 50, 0))
    header = json.loads((tmp_path / "a.mkv.json").read_text())
    change(header)
    with av.open(path) as source, av.open(tmp_path / "b.mkv", "w") as target:
        target.metadata["PACKUV"], stream = json.dumps(header), target.add_stream_from_template(source.streams[0], True)
        packet = next(source.demux())
        packet.stream = stream
        target.mux(packet)
    with pytest.raises(InputError, match=cause):
        SceneFile(tmp_path / "b.mkv")


def test_other_files_are_refused(tmp_path, rig):
    packing, video = packing_for(0), next(rig.rglob("*.mp4"))
    scene = write(tmp_path / "a.mkv", packing, wandering(packing, 1, 50, 0))
    (tmp_path / "stub.mkv").write_bytes(scene.read_bytes()[:60])
    causes = {
        video: "plain video",
        ffmpeg(video, tmp_path / "video.mkv", "-c", "copy"): "plain video",
        ffmpeg(scene, tmp_path / "lossy.mkv", "-c:v", "mpeg4"): "re-encoded as mpeg4",
        tmp_path / "absent.mkv": "No such file",
        tmp_path / "stub.mkv": "cannot be opened",
        tmp_path: "cannot be opened",
    }
    for path, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            SceneFile(path)


def test_reading_needs_no_nerfstudio_and_describing_no_pytorch():
    code = "import sys, packuv_ns.commands.info; assert 'torch' not in sys.modules; import packuv_ns.core.scene_file; "
    subprocess.run([sys.executable, "-c", code + "assert 'nerfstudio' not in sys.modules"], check=True)
