"""PaD-GS on held-out panoramas, in this process. CAPTURE is a folder, or `room` for the generated sample.

python benchmarks/panoramas.py ablation CAPTURE [--effort standard] [--seeds 3] [--only ROW ...]
python benchmarks/panoramas.py worlds CAPTURE            # scaled, turned, and without its mask
python benchmarks/panoramas.py views CAPTURE --run RUN   # baked against decoded; for the room, tilted cameras too
"""

import tempfile
import time
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import torch
import tyro
from scipy.spatial.transform import Rotation
from timing import milliseconds

from dataparsers.reading import read_capture
from dataparsers.samples import write_room
from dataparsers.samples.room import room_shapes
from dataparsers.samples.tracer import TracedImage
from padgs_ns.core.fit.loop import PanoramaFit
from padgs_ns.core.model.modulation import TAU
from padgs_ns.core.model.scene import PanoramaScene
from padgs_ns.core.plan import PanoramaPlan, steps_for
from padgs_ns.core.scores import scores
from splatcore.cameras.camera import Camera
from splatcore.cameras.lens import Lens
from splatcore.cameras.photo import Image, Photo, Points
from splatcore.init.stereo import sample
from splatcore.io.splat_files import read_splats, write_splats
from splatcore.io.storage import load_state
from splatcore.kernels.choice import choose
from splatcore.kernels.constants import BLUR
from splatcore.metrics.image import psnr
from splatcore.render.gaussians import Gaussians
from splatcore.render.picture import to_bytes
from splatcore.render.rasterizer import render
from splatcore.train.options import Effort

PLAIN = {"dagd": False, "tau": 0.0, "weight_map": False, "blur": BLUR, "restraints": False}
ROWS = {
    "plain": PLAIN,
    "dagd": PLAIN | {"dagd": True},
    "dagd+daom": PLAIN | {"dagd": True, "tau": TAU},
    "dagd+daom+weights": PLAIN | {"dagd": True, "tau": TAU, "weight_map": True},
    "default": {},
    "no-weights": {"weight_map": False},
    "decoder": {"dagd": True},
}
FACES = [
    Rotation.from_euler("yx", turn, True).as_matrix()
    for turn in ((0, 0), (90, 0), (180, 0), (270, 0), (0, 90), (0, -90))
]


@dataclass
class Case:
    capture: tyro.conf.Positional[str]
    effort: Effort = "draft"
    steps: int | None = None
    downscale_factor: float = 1

    def __post_init__(self) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            if self.capture == "room":
                write_room(Path(scratch))
            found = read_capture(Path(scratch if self.capture == "room" else self.capture), self.downscale_factor)
            self.train, self.test = ([v.photo() for v in found.views if v.split == name] for name in ("train", "test"))
        self.points, self.device = found.points, choose("auto", panoramic=True).ready_device()
        self.plan = PanoramaPlan(self.steps or steps_for(self.effort, len(self.train)))

    def fit(self, plan: PanoramaPlan, train: list[Photo], points: Points | None) -> tuple[PanoramaScene, float]:
        start = time.perf_counter()
        fit = PanoramaFit([lambda photo=photo: photo for photo in train], points, plan, self.device)
        float(sum(islice(fit.steps(), plan.steps)))
        return fit.scene, time.perf_counter() - start


def shot(scene: PanoramaScene, camera: Camera, gaussians: Gaussians | None = None) -> Image:
    shown = gaussians or scene.gaussians(camera)
    return render(shown, replace(camera, blur=scene.blur), scene.near).pixels()


def score(scene: PanoramaScene, photos: list[Photo], gaussians: Gaussians | None = None) -> np.ndarray:
    """PSNR, its sphere-weighted form, SSIM, and PSNR on the faces of a cube."""
    masks = [np.ones(photo.pixels.shape[:2], bool) if photo.mask is None else photo.mask for photo in photos]
    found = [
        scores(shot(scene, p.camera, gaussians), p.pixels, m, p.camera.lens) for p, m in zip(photos, masks, strict=True)
    ]
    cube = [face for photo in photos for face in faces(photo, photo.camera.lens.height)]
    truth, mask = (np.vstack([getattr(face, part) for face in cube]) for part in ("pixels", "mask"))
    pinhole = psnr(np.vstack([shot(scene, face.camera, gaussians) for face in cube]), truth, mask)
    return np.array([*(np.mean([one[name] for one in found]) for name in ("psnr", "ws_psnr", "ssim")), pinhole])


def text(result: np.ndarray) -> str:
    return "{:.2f} dB, {:.2f} sphere-weighted, SSIM {:.3f}, {:.2f} as pinholes".format(*result)


def ablation(case: tyro.conf.OmitArgPrefixes[Case], seeds: int = 1, only: tuple[str, ...] = tuple(ROWS)) -> None:
    """The paper's table, then our defaults. Every row has the same seeding, mask and exposure fitting."""
    for name in only:
        results = []
        for seed in range(seeds):
            scene, seconds = case.fit(replace(case.plan, seed=seed, **ROWS[name]), case.train, case.points)
            results.append([*score(scene, case.test), seconds])
            print(f"  {name}, seed {seed}: {text(results[-1])}, {seconds:.0f} s", flush=True)
        mean = np.mean(results, 0)
        print(f"{name}, {case.plan.steps} steps: {text(mean)}, {mean[-1]:.0f} s", flush=True)


def worlds(case: tyro.conf.OmitArgPrefixes[Case], seeds: int = 3) -> None:
    def report(name: str, scale: float = 1, turn: np.ndarray = FACES[0], seed: int = 0, masked: bool = True) -> None:
        def moved(photo: Photo) -> Photo:
            camera = photo.camera
            return replace(photo, camera=Camera(camera.lens, camera.rotation @ turn.T, scale * camera.translation))

        train = [moved(photo if masked else replace(photo, mask=None)) for photo in case.train]
        points = case.points and Points(scale * case.points.positions @ turn.T, case.points.colours)
        scene = case.fit(replace(case.plan, seed=seed), train, points)[0]
        print(f"{name}: {text(score(scene, [*map(moved, case.test)]))}", flush=True)

    report("no mask", masked=False)
    for seed in range(seeds):
        report(f"seed {seed}", seed=seed)
    for scale in (100, 0.01):
        report(f"times {scale}", scale)
    report("turned", turn=Rotation.random(rng=0).as_matrix())


def turned(camera: Camera, turn: np.ndarray, lens: Lens) -> Camera:
    return Camera(lens, turn @ camera.rotation, turn @ camera.translation)


def faces(photo: Photo, side: int) -> list[Photo]:
    """The panorama resampled as a cube's six pinhole pictures."""
    lens, found = Lens("pinhole", side, side, *[side / 2] * 4), []
    mask = np.ones(photo.pixels.shape[:2], bool) if photo.mask is None else photo.mask
    planes = torch.tensor(np.dstack([photo.pixels / 255, mask])).permute(2, 0, 1).float()
    for camera in (turned(photo.camera, turn, lens) for turn in FACES):
        points = camera.unproject(
            lens.pixel_centres(), torch.full((side, side), 1 + float(np.linalg.norm(camera.centre)))
        )
        seen = sample(planes, photo.camera, points, "bicubic")[0].permute(1, 2, 0)
        found.append(Photo(camera, to_bytes(seen[..., :3]), (seen[..., 3] - 1).abs().numpy() < 1e-3))
    return found


def views(case: tyro.conf.OmitArgPrefixes[Case], run: Path) -> None:
    """`run` is the folder of an `ns-train padgs` of this capture, with --dagd True."""
    state = load_state(max(run.glob("nerfstudio_models/*")))["pipeline"]
    scene = PanoramaScene.restored(
        {name.removeprefix("_model."): value for name, value in state.items()}, 0, case.device
    )
    with tempfile.TemporaryDirectory() as scratch:
        write_splats(Path(scratch, "baked.ply"), scene.baked)
        baked = Gaussians(read_splats(Path(scratch, "baked.ply")).rows.to(case.device))
    print(f"{len(scene.scaffold.anchors):,} anchors and {len(baked):,} baked Gaussians")
    cameras = [case.test[0].camera, faces(case.test[0], case.test[0].camera.lens.height)[0].camera]
    for name, gaussians in (("decoder", None), ("baked PLY", baked)):
        times = [milliseconds(partial(shot, scene, camera, gaussians), 5) for camera in cameras]
        print(
            f"{name}: {text(score(scene, case.test, gaussians))}; {times[0]:.0f} ms a panorama, {times[1]:.0f} a face"
        )
    for degrees in (0, 60, 90) if case.capture == "room" else ():
        tilt = Rotation.from_euler("x", degrees, True).as_matrix()
        cameras = [turned(photo.camera, tilt, photo.camera.lens) for photo in case.test]
        photos = [
            Photo(camera, TracedImage.blank(camera).with_shapes(room_shapes(), 0).picture()) for camera in cameras
        ]
        print(f"tilted by {degrees}°: {text(score(scene, photos))}")


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict({"ablation": ablation, "worlds": worlds, "views": views})
