"""The Python API of both methods, against `ns-train` and nerfstudio's other commands."""

import contextlib
import json
import re
import signal
import subprocess
import sys
from dataclasses import fields
from importlib.metadata import version
from typing import get_type_hints

import numpy as np
import pytest
import torch
from PIL import Image

import packuv_ns
import padgs_ns
from dataparsers.samples import write_rig, write_room
from packuv_ns import ArrayCapture, InputError, read_capture
from packuv_ns.config import packuv
from packuv_ns.options import FitOptions
from padgs_ns.config import padgs
from padgs_ns.core.plan import PanoramaRateScales, PanoramaWeights
from splatcore.io.splat_files import read_splats
from splatcore.metrics.image import psnr
from splatcore.train.options import RateScales
from tests.support import CHECKOUT
from tests.support.commands import call, evaluate, train

VIDEO = {"frames": range(3), "first_frame_steps": 30, "frame_steps": 12, "seed": 7, "check_pictures": False}
PANORAMAS = {"max_num_iterations": 12, "seed": 7, "daom": True, "check_pictures": False}


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("api")
    write_rig(folder / "rig", frames=3, width=64, height=36)
    write_room(folder / "room", views=6, width=64)
    return folder


@pytest.fixture(scope="module")
def video(samples):
    return packuv_ns.fit(samples / "rig", samples / "video", **VIDEO)


@pytest.fixture(scope="module")
def tour(samples):
    return padgs_ns.fit(str(samples / "room"), str(samples / "tour"), **PANORAMAS)


def same_frames(first, second):
    return len(first) == len(second) and all(torch.equal(a.rows, b.rows) for a, b in zip(first, second, strict=True))


def test_the_pages_examples_run(samples):
    scope = {}
    with contextlib.chdir(samples):
        for example in re.findall(r"```python\n(.*?)```", (CHECKOUT / "docs/python.md").read_text("utf-8"), re.S):
            exec(example, scope)
    first, edited = packuv_ns.open(samples / "runs/first"), packuv_ns.open(samples / "edited.mkv")
    assert psnr(scope["image"], read_capture(samples / "rig").views[0].photo(2).pixels) > 22
    assert len(edited) == 2 and 0 < len(edited[0]) < len(first[1])
    assert len(read_splats(samples / "solid.spz")) == len(scope["solid"]) > 0
    assert same_frames(packuv_ns.open(samples / "runs/arrays"), first)
    assert not same_frames(packuv_ns.open(samples / "runs/mine"), first)


def test_packuv_gives_the_file_that_ns_train_does(samples, video, tmp_path):
    steps = ["--first-frame-steps", 30, "--frame-steps", 12, "--machine.seed", 7]
    run = train("packuv", samples / "rig", tmp_path, *steps, "packuv-data", "--check-pictures", False)
    assert (video / "scene.mkv").read_bytes() == (run / "scene.mkv").read_bytes()
    assert evaluate(video, tmp_path)["psnr"] == evaluate(run, tmp_path)["psnr"]


def test_padgs_gives_the_scene_that_ns_train_does_and_draws_as_ns_render(samples, tour, tmp_path):
    run = train("padgs", samples / "room", tmp_path, "--max-num-iterations", 12, "--machine.seed", 7, "--daom", True)
    scene = padgs_ns.open(tour / "config.yml")
    assert torch.equal(scene.baked.rows, padgs_ns.open(run).baked.rows)
    options = ["--output-path", tmp_path, "--rendered-output-names", "rgb", "--image-format", "png"]
    call("ns-render", "dataset", "--load-config", tour / "config.yml", *options)
    view = next(view for view in read_capture(samples / "room").views if view.split == "test")
    assert psnr(scene.render(view.camera).pixels(), np.array(Image.open(next(tmp_path.rglob(f"{view.name}.png"))))) > 45


def test_panoramas_in_memory_give_the_same_scene_and_can_be_scored(samples, tour, tmp_path):
    stored = read_capture(samples / "room")
    cameras, pictures = zip(*((view.camera, view.photo().pixels) for view in stored.views), strict=True)
    test = [index for index, view in enumerate(stored.views) if view.split == "test"]
    run = padgs_ns.fit(ArrayCapture(cameras, pictures, points=stored.points, test=test), tmp_path / "run", **PANORAMAS)
    assert torch.equal(padgs_ns.open(run).baked.rows, padgs_ns.open(tour).baked.rows)
    assert evaluate(run, tmp_path)["psnr"] == pytest.approx(evaluate(tour, tmp_path)["psnr"])


def test_arrays_are_kept_without_loss(samples, tmp_path):
    cameras, random = [view.camera for view in read_capture(samples / "rig").views[:11]], np.random.default_rng(0)
    clips, mask = random.integers(0, 256, (11, 2, 36, 64, 3), np.uint8), random.random((36, 64)) > 0.5
    found = read_capture(ArrayCapture(cameras, clips, 24, masks=[None] * 10 + [mask], test=[2]).write(tmp_path / "a"))
    assert found.fps == 24 and [view.split == "test" for view in found.views] == [index == 2 for index in range(11)]
    assert np.array_equal([[view.photo(frame).pixels for frame in (0, 1)] for view in found.views], clips)
    assert found.views[0].mask is None and np.array_equal(found.views[10].mask, mask)


def test_opening_imports_no_nerfstudio_and_the_packages_alone_no_pytorch(samples, video, tour):
    program = (
        "import sys, packuv_ns, padgs_ns; assert 'torch' not in sys.modules\n"
        "import numpy as np\n"
        "camera = packuv_ns.Camera(packuv_ns.Lens.panorama(32, 16), np.eye(3), np.array([0.0, 0, -1]))\n"
        "assert packuv_ns.open(sys.argv[1]).render(camera).alpha.max() > 0.5\n"
        "assert padgs_ns.open(sys.argv[2]).render(camera).alpha.max() > 0.5\n"
        "assert 'nerfstudio' not in sys.modules"
    )
    result = subprocess.run([sys.executable, "-c", program, video, tour], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("stop", ["exception", "signal"])
def test_a_stopped_fit_resumes_to_the_same_file(samples, video, stop, tmp_path):
    seen = []

    def progress(now):
        seen.append(now)
        if now.step == 35 and len(seen) == 35:
            signal.raise_signal(signal.SIGINT) if stop == "signal" else 1 / 0

    with pytest.raises(KeyboardInterrupt if stop == "signal" else ZeroDivisionError):
        packuv_ns.fit(samples / "rig", tmp_path, progress=progress, **VIDEO)
    with pytest.raises(InputError, match="resume=True"):
        packuv_ns.fit(samples / "rig", tmp_path, **VIDEO)
    with pytest.raises(InputError, match="started with ssim-weight 0.2"):
        packuv_ns.fit(samples / "rig", tmp_path, resume=True, ssim_weight=0.5)
    packuv_ns.fit(samples / "rig", tmp_path, resume=True, progress=progress)
    assert (tmp_path / "scene.mkv").read_bytes() == (video / "scene.mkv").read_bytes()
    shares = [now.done for now in seen]
    assert shares == sorted(shares) and 0 < shares[0] < 0.05 and shares[-1] == 1


def test_an_added_loss_moves_the_gaussians_and_must_be_given_again(samples, tour, tmp_path):
    def redness(step):
        return 3 * (step.picture.rgb[0] - step.picture.rgb[1]).mean()

    run = padgs_ns.fit(samples / "room", tmp_path, loss=redness, **PANORAMAS)
    camera = read_capture(samples / "room").views[0].camera
    ours, usual = (padgs_ns.open(each).render(camera).rgb.mean((1, 2)) for each in (run, tour))
    assert ours[0] < usual[0] - 0.1 and ours[1] > usual[1] + 0.1
    with pytest.raises(SystemExit, match="fitted with loss= from Python"):
        call("ns-train", "padgs", "--load-dir", run, "--vis", "tensorboard")


def test_a_given_flow_is_used_and_checked(samples, video, tmp_path):
    run = packuv_ns.fit(samples / "rig", tmp_path / "a", flow=lambda a, b: torch.zeros(36, 64, 2), **VIDEO)
    ours, usual = packuv_ns.open(run), packuv_ns.open(video)
    assert same_frames(ours[:1], usual[:1]) and not same_frames(ours[1:], usual[1:])
    with pytest.raises(InputError, match=r"shape \(36, 64, 2\)"):
        packuv_ns.fit(samples / "rig", tmp_path / "b", flow=lambda a, b: np.zeros((2, 36, 64)), **VIDEO)


def test_weights_and_rates_take_effect_and_are_recorded(samples, video, tmp_path):
    def fitted(name, **options):
        return packuv_ns.open(packuv_ns.fit(samples / "rig", tmp_path / name, **VIDEO | {"frames": "0:1"} | options))[0]

    colours = fitted("fixed", **{field.name: 0 for field in fields(RateScales) if "colour" not in field.name})
    assert len(colours.quats.unique(dim=0)) == 1 < len(packuv_ns.open(video)[0].quats.unique(dim=0))
    sizes = [each.log_scales.mean() for each in (fitted("small", overdraw_weight=0.1), packuv_ns.open(video)[0])]
    assert sizes[0] < sizes[1] - 0.3
    report, ours = json.loads((tmp_path / "small/report.json").read_text()), version("nerfstudio-packuv-padgs")
    assert report["version"] == ours and report["plan"]["weights"]["overdraw_weight"] == 0.1
    assert {"overdraw_weight: 0.1", f"version: {ours}"} <= {*(tmp_path / "small/config.yml").read_text().splitlines()}


@pytest.mark.parametrize(
    ("package", "method", "groups"),
    [(packuv_ns, packuv, [FitOptions]), (padgs_ns, padgs, [PanoramaWeights, PanoramaRateScales])],
)
def test_the_keywords_are_the_commands_options(package, method, groups, tmp_path):
    keywords = get_type_hints(package.Options)
    assert {field.name for group in groups for field in fields(group)} <= keywords.keys()
    method.config.for_run(tmp_path, dict.fromkeys(keywords))
    assert all(getattr(package, name) for name in package.__all__)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"first_frame_step": 3}, TypeError, "Did you mean 'first_frame_steps'"),
        ({"effort": "high"}, InputError, "effort must be .*draft"),
        ({"frames": range(2, 0, -1)}, InputError, "rising"),
        ({"frames": range(9, 12)}, InputError, "selects none"),
        ({"ssim_weight": 2}, InputError, "from 0 to 1"),
        ({"colour_lr_scale": float("nan")}, InputError, "0 or more"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(samples, options, error, message, tmp_path):
    with pytest.raises(error, match=message):
        packuv_ns.fit(samples / "rig", tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


def test_bad_arrays_and_folders_are_refused(samples, video, tmp_path):
    cameras = [view.camera for view in read_capture(samples / "rig").views]
    with pytest.raises(InputError, match="must be uint8 of shape"):
        packuv_ns.fit(ArrayCapture(cameras, np.zeros((14, 36, 64, 3))), tmp_path)
    with pytest.raises(InputError, match="only pinhole photos"):
        padgs_ns.fit(ArrayCapture(cameras, np.zeros((14, 36, 64, 3), np.uint8)), tmp_path)
    assert not list(tmp_path.iterdir())
    with pytest.raises(InputError, match="inside the capture"):
        packuv_ns.fit(samples / "rig", samples / "rig" / "run")
    with pytest.raises(InputError, match="not a run of padgs"):
        padgs_ns.open(video)


def test_a_scene_is_sliced_edited_and_written_back(video, tmp_path):
    scene = packuv_ns.open(video / "scene.mkv")
    part = packuv_ns.open(packuv_ns.write(scene[1:], tmp_path / "part.mkv"))
    assert (part.first_frame, part.fps, part.near) == (1, scene.fps, scene.near)
    assert all(torch.equal(a.rows.unique(dim=0), b.rows.unique(dim=0)) for a, b in zip(part, scene[1:], strict=True))
    assert scene[::2].fps == scene.fps / 2 and same_frames(scene[::-1][:1], scene[2:])

    def enlarged(gaussians, index):
        gaussians.means.mul_(1e4)
        gaussians.log_scales.add_(np.log(1e4))
        return gaussians

    large = packuv_ns.open(packuv_ns.write(scene, tmp_path / "large.mkv", edit=enlarged))[2]
    for found, expected in ((large.means / 1e4, scene[2].means), (large.log_scales - np.log(1e4), scene[2].log_scales)):
        torch.testing.assert_close(found.sort(0).values, expected.sort(0).values, atol=0.05, rtol=0)
    with pytest.raises(InputError, match="already exists"):
        packuv_ns.write(list(scene), tmp_path / "part.mkv")
