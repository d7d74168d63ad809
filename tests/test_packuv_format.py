import json
import subprocess

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from packuv_ns.core.atlas import Packing
from packuv_ns.core.cloud import Cloud
from packuv_ns.core.max_k import NO_SLOT, allocate
from packuv_ns.core.pyramid import Pyramid
from packuv_ns.core.quantizer import Quantizer
from packuv_ns.core.scene_file import SceneFile, SceneWriter
from packuv_ns.core.uv_grid import UVGrid
from splatcore.errors import InputError
from splatcore.gaussians import Gaussians
from tests.scenes import PINHOLE, posed, random_rows

CAMERAS = [posed(PINHOLE, seed) for seed in range(3)]


def packing_for(sh_degree, room=600):
    seeds = random_rows(300, 0, sh_degree)
    quantizer = Quantizer.around(CAMERAS, seeds[:, :3], 2.0, sh_degree)
    return Packing(quantizer, UVGrid.fitted(quantizer.encode(seeds), room))


def settled(packing, rows):
    cloud = Cloud(packing, Cloud.rows(packing, rows))
    cloud.prune()
    cloud.settle()
    cloud.table = cloud.table.select(cloud.table["slot"].argsort())
    return cloud


def write(path, packing, clouds, fps=30.0):
    writer = SceneWriter(path, packing, fps, first_frame=0, near=0.1)
    for cloud in clouds:
        writer.append(packing.pack(cloud.table["codes"], cloud.table["slot"]))
    writer.close()


@settings(max_examples=20, deadline=None, derandomize=True)
@given(
    sh_degree=st.sampled_from([0, 1, 3]),
    counts=st.lists(st.integers(0, 900), min_size=1, max_size=6),
    room=st.integers(1, 3000),
    fps=st.sampled_from([1, 23.976, 30000 / 1001, 30, 240]),
    order=st.randoms(use_true_random=False),
)
def test_frames_come_back_bit_for_bit_in_any_order(tmp_path_factory, sh_degree, counts, room, fps, order):
    packing, path = packing_for(sh_degree, room), tmp_path_factory.mktemp("scene") / "take: 1.mkv"
    clouds = [settled(packing, random_rows(count, seed, sh_degree)) for seed, count in enumerate(counts)]
    for cloud in clouds:
        cloud.move(torch.randn(len(cloud), 3))  # Far from the cells of their slots.
    write(path, packing, clouds, fps)
    scene = SceneFile(path)
    assert len(scene) == len(clouds)
    for index in order.sample(range(len(clouds)), len(clouds)):
        assert torch.equal(scene[index].rows, clouds[index].gaussians().rows)


def test_ffmpeg_and_the_documented_formulas_decode_the_file(tmp_path):
    packing, path = packing_for(1), tmp_path / "scene.mkv"
    cloud = settled(packing, random_rows(2000, 1, 1))
    write(path, packing, [cloud])
    probe = subprocess.check_output(["ffprobe", "-v", "error", "-show_format", "-of", "json", path])
    header = json.loads(json.loads(probe)["format"]["tags"]["PACKUV"])
    raw = subprocess.check_output(["ffmpeg", "-v", "error", "-i", path, "-f", "rawvideo", "-pix_fmt", "gray", "-"])
    quantizer, grid = header["quantizer"], header["grid"]
    m, n = len(grid["u_edges"]), len(grid["v_edges"])
    picture = np.frombuffer(raw, np.uint8).reshape(-1, 6 * m).astype(int)

    rows, left, top = {}, 0, 0
    for k in range(grid["layers"]):
        across, down = 2 ** (k // 2), 2 ** ((k + 1) // 2)
        for j, i in np.ndindex(n // down, m // across):
            p = [picture[c // 3 * n + top + j, c % 3 * 2 * m + left + i] for c in range(6 + len(quantizer["low"]))]
            if p[13]:
                theta = 2 * np.pi * ((256 * p[0] + p[3] + grid["u_edges"][i * across]) % 65536 + 0.5) / 65536 - np.pi
                phi = np.pi * ((256 * p[1] + p[4] + grid["v_edges"][j * down]) % 65536 + 0.5) / 65536
                rho = quantizer["core"] * (
                    (1 + quantizer["reach"] / quantizer["core"]) ** ((256 * p[2] + p[5]) / 65535) - 1
                )
                local = rho * np.array([np.sin(phi) * np.sin(theta), np.sin(phi) * np.cos(theta), np.cos(phi)])
                others = quantizer["low"] + np.multiply(p[6:], quantizer["step"])
                rows[top + j, left + i] = [*(quantizer["origin"] + local @ quantizer["axes"]), *others]
        left, top = (left, top + n // down) if k % 2 else (left + m // across, top)
    np.testing.assert_allclose([rows[key] for key in sorted(rows)], cloud.gaussians().rows, atol=2e-5)


def test_quantization_error_is_small_and_values_saturate():
    quantizer, rows = packing_for(0).quantizer, random_rows(2000, 2, log_scale=-3)
    rows[:, 10:] = rows[:, 10:].clamp(-2, 2)
    given, shown = Gaussians(rows), quantizer.decode(quantizer.encode(rows))
    radius = (given.means - torch.tensor(quantizer.origin)).norm(dim=1)
    assert ((shown.means - given.means).norm(dim=1) < 1e-4 * (radius + quantizer.core)).all()
    assert (shown.log_scales - given.log_scales).abs().max() < 0.024
    assert (shown.quats - torch.nn.functional.normalize(given.quats)).abs().max() < 0.004
    assert (shown.sh - given.sh).abs().max() * 0.2821 < 0.76 / 255
    rows[:, 3], rows[:, 4] = 50, -50
    assert quantizer.encode(rows)[:, 3:5].unique(dim=0).tolist() == [[255, 0]]


def test_the_papers_pyramid_fills_its_atlas():
    pyramid = Pyramid(1024, 1024, 8)
    assert [(layer.x, layer.y) for layer in pyramid.layers[-3:]] == [(1792, 768), (1792, 896), (1920, 896)]
    uses = np.zeros((1024, 2048), int)
    for layer in pyramid.layers:
        uses[layer.y : layer.y + layer.height, layer.x : layer.x + layer.width] += 1
    assert uses.max() == 1 and uses.mean() == pytest.approx(0.996, abs=5e-4)


def test_max_k_matches_a_greedy_loop():
    torch.manual_seed(0)
    pyramid, cells, opacity = Pyramid(16, 16, 8), torch.randint(0, 16, (900, 2)), torch.rand(900)
    expected, taken = [NO_SLOT] * 900, set()
    for row in opacity.argsort(descending=True).tolist():
        options = [int(pyramid.slots(layer, cells[row : row + 1])) for layer in pyramid.layers]
        expected[row] = next((slot for slot in options if slot not in taken), NO_SLOT)
        taken.add(expected[row])
    assert NO_SLOT in taken
    assert allocate(pyramid, cells, opacity, torch.full((900,), NO_SLOT)).tolist() == expected


def test_held_and_reserved_slots_are_not_taken():
    pyramid, cells = Pyramid(4, 4, 2), torch.tensor([[0, 0], [0, 0], [3, 3], [0, 0]])
    # Over cell (0, 0) lie slots 0 and 4; over (3, 3), slots 27 and 15.
    held, opacity = torch.tensor([4, NO_SLOT, 1, 2]), torch.tensor([0.1, 0.9, 0.5, 0.5])
    assert allocate(pyramid, cells, opacity, held, reserved=torch.tensor([0])).tolist() == [4, NO_SLOT, 27, 2]


def test_a_file_that_was_never_closed_opens(tmp_path):
    packing = packing_for(0, 3000)
    cloud, writer = settled(packing, random_rows(3000, 0)), SceneWriter(tmp_path / "scene.mkv", packing, 30, 0, 0.1)
    for _ in range(4):
        writer.append(packing.pack(cloud.table["codes"], cloud.table["slot"]))
    scene = SceneFile(tmp_path / "scene.mkv")
    assert len(scene) >= 3 and torch.equal(scene[-1].rows, cloud.gaussians().rows)


def test_other_files_are_refused(tmp_path, rig):
    subprocess.run(
        ["ffmpeg", "-v", "error", "-i", next(rig.rglob("*.mp4")), "-c", "copy", tmp_path / "a.mkv"], check=True
    )
    with pytest.raises(InputError, match="plain video"):
        SceneFile(tmp_path / "a.mkv")
    with pytest.raises(InputError, match="cannot be opened"):
        SceneFile(tmp_path / "absent.mkv")
