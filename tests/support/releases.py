"""Drawing a stored run, in the same way when a release is recorded and when it is tested."""

import json

import numpy as np
from PIL import Image

from dataparsers.reading import read_capture
from splatcore.io.splat_files import read_splats
from splatcore.render.rasterizer import render
from tests.support.commands import call

CAPTURES = {"packuv": "rig", "padgs": "room"}
NEAR = 0.05
# From the middle of the cameras, where the viewer looks as it opens.
LEVEL = [-(0.5**0.5), 0, 0.5**0.5, 0, 0.5**0.5, 0, 0.5**0.5, 0, 0, 1, 0, 0, 0, 0, 0, 1]


def run_folder(release, name):
    method = name.split("-")[0]
    return release / "outputs" / CAPTURES[method] / method / name


def load_pictures(folder):
    return {file.stem: np.array(Image.open(file)) for file in sorted(folder.glob("*.png"))}


def save_pictures(pictures, folder):
    folder.mkdir(parents=True)
    for name, picture in pictures.items():
        Image.fromarray(picture).save(folder / f"{name}.png", optimize=True)


def rendered_pictures(run, scratch):
    """From `ns-render`: the first, middle and last stored frame of a clip, or a panorama."""
    clip = (run / "scene.mkv").exists()
    cameras = [{"camera_to_world": LEVEL, "fov": 50, "render_time": time} for time in ((0, 0.5, 1) if clip else (0,))]
    lens = {"camera_type": "perspective" if clip else "equirectangular", "render_width": 96, "render_height": 48}
    scratch.mkdir(parents=True)
    (scratch / "path.json").write_text(json.dumps({**lens, "seconds": 1, "camera_path": cameras}))
    options = ["--output-path", scratch / "render", "--output-format", "images", "--image-format", "png"]
    options += ["--camera-path-filename", scratch / "path.json"]
    call("ns-render", "camera-path", "--load-config", run / "config.yml", *options)
    return load_pictures(scratch / "render")


def exported_picture(run, scratch):
    """The file from `ns-export`, as the capture's first camera sees it."""
    call("ns-export", "gaussian-splat", "--load-config", run / "config.yml", "--output-dir", scratch)
    camera = read_capture(run.parents[3] / run.parents[1].name).views[0].camera
    return render(read_splats(scratch / "splat.ply"), camera, NEAR).pixels()


def pictures_of(run, scratch):
    return {**rendered_pictures(run, scratch), "export": exported_picture(run, scratch)}
