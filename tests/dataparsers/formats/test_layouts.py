"""One scene gives the same cameras in every layout, however its files were saved."""

import json
import shutil
import unicodedata
from functools import partial

import numpy as np
import pycolmap
import pytest
import torch
from scipy.spatial.transform import Rotation

from dataparsers.layouts import LAYOUTS
from dataparsers.reading import read_capture
from tests.dataparsers.test_reading import REAL_CAPTURES, splits
from tests.dataparsers.test_reading_errors import assert_refused
from tests.support import capture_writers as scene
from tests.support.capture_writers import CX, CY, FX, FY, HEIGHT, WIDTH, edit_json, save_image, save_video

LENS, CENTRED = (FX, FY, CX, CY), (FX, FX, WIDTH / 2, HEIGHT / 2)
colmap_panoramas = partial(scene.write_panoramic_colmap, lens="EQUIRECTANGULAR 96 48 96 48")
# The writer, the layout, the lens (None for a panorama), whether it has points, and the held-out camera.
CASES = {
    "nerfstudio": (scene.write_transforms, "nerfstudio", LENS, True, None),
    "dynamic": (scene.write_dynamic, "dynamic-3d-gaussians", LENS, True, 1),
    "colmap": (partial(scene.write_colmap, kind="videos"), "colmap", LENS, True, None),
    "llff": (scene.write_llff, "llff", CENTRED, False, 0),
    "easymocap": (scene.write_easymocap, "easymocap", LENS, False, None),
    "easyvolcap": (partial(scene.write_easymocap, folder="optimized", kind="folders"), "easymocap", LENS, False, None),
    "panoptic": (scene.write_panoptic, "panoptic", LENS, False, None),
    "immersive": (scene.write_immersive, "immersive", LENS, False, None),
    "pose2sim": (scene.write_anipose, "anipose", LENS, False, None),
    "anipose": (partial(scene.write_anipose, name="{}", file="videos-raw/take-{}.mp4"), "anipose", LENS, False, None),
    "colmap 4": (partial(colmap_panoramas, folder="sparse_equirectangular/0"), "colmap-panorama", None, True, None),
    "spheresfm text": (partial(colmap_panoramas, lens="SPHERE 96 48 1 48 24"), "colmap", None, True, None),
    "spheresfm binary": (scene.write_binary_spheresfm, "colmap", None, False, None),
    "openmvg": (scene.write_openmvg, "openmvg", None, True, None),
    "odgs": (scene.write_odgs, "openmvg", None, True, None),
    "omnigs": (scene.write_omnigs, "openmvg", None, True, 1),
    "360roam": (scene.write_360roam, "360roam", None, True, 1),
    "ricoh360": (scene.write_ricoh360, "ricoh360", None, True, None),
    "omniblender": (scene.write_omniblender, "omniblender", None, False, None),
    "opensfm": (scene.write_opensfm, "opensfm", None, True, None),
    "metashape": (scene.write_metashape, "metashape", None, True, None),
}


def as_people_save_it(root):
    for path in list(root.rglob("*")):
        if path.suffix in (".json", ".yml", ".toml", ".xml"):
            path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
        elif path.suffix == ".txt":
            path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
        elif path.suffix in (".mp4", ".png"):
            path.with_name(f"._{path.name}").write_text("stray")
            path.rename(path.with_suffix(path.suffix.upper()))
    for folder in [root, *filter(lambda path: path.is_dir(), root.rglob("*"))]:
        for stray in (".DS_Store", "README.md"):
            (folder / stray).write_text("stray")
        folder.chmod(0o555)


def test_every_layout_is_covered():
    assert {case[1] for case in CASES.values()} == {layout.name for layout in LAYOUTS}


@pytest.mark.parametrize("save", [None, as_people_save_it])
@pytest.mark.parametrize("case", CASES)
def test_every_layout_gives_the_same_cameras(tmp_path, case, save):
    write, layout, lens, has_points, held_out = CASES[case]
    root = tmp_path / "prise d'été [2]"
    root.mkdir()
    write(root)
    if save:
        save(root)
    capture = read_capture(root)
    assert capture.layout == layout
    assert [view.split == "test" for view in capture.views] == [camera == held_out for camera in range(3)]
    for index, view in enumerate(capture.views):
        x, y, z = scene.ROTATIONS[index].apply(scene.POINTS - scene.CENTRES[index]).T
        if lens:
            expected = lens[0] * x / z + lens[2], lens[1] * y / z + lens[3]
        else:
            expected = HEIGHT * (np.arctan2(x, z) / np.pi + 1), HEIGHT * (np.arctan2(y, np.hypot(x, z)) / np.pi + 0.5)
        np.testing.assert_allclose(view.camera.centre, scene.CENTRES[index], atol=1e-9)
        np.testing.assert_allclose(view.camera.project(torch.tensor(scene.POINTS))[0].T, expected, atol=1e-6)
        last = capture.frame_count - 1
        assert np.abs(view.photo(last).pixels - scene.colour(index, last)).max() <= 3
    assert (capture.points is not None) == has_points
    if has_points:
        np.testing.assert_allclose(np.sort(capture.points.positions, 0), np.sort(scene.POINTS, 0), atol=1e-6)


def assert_shows_what_colmap_projects(view, model, params):
    """Undistorted ramps tell where each pixel came from."""
    x, y = np.meshgrid(np.arange(WIDTH) + 0.5, np.arange(HEIGHT) + 0.5)
    rays = view.camera.lens.rays(torch.tensor(np.dstack([x, y]))).reshape(-1, 3).numpy()
    sources = pycolmap.Camera(model=model, params=params).img_from_cam(rays).reshape(HEIGHT, WIDTH, 2)
    inside = ((sources > 2) & (sources < (WIDTH - 2, HEIGHT - 2))).all(-1)
    shown = view.distortion.remover(view.camera.lens)(np.dstack([x, y]).astype(np.float32))
    assert np.abs(shown - sources)[inside].max() < 0.1


TERMS = {"k1": 0.3, "k2": 0.1, "p1": 0.02, "p2": -0.03, "k3": 0.2}
BROWN, FISHEYE = ("FULL_OPENCV", [*LENS, *TERMS.values(), 0, 0, 0]), ("OPENCV_FISHEYE", [*LENS, 0.7, 0.1, 0, 0])
OPENSFM = {"focal_x": FX / WIDTH, "focal_y": FY / WIDTH, "c_x": -1 / WIDTH, "c_y": 1 / WIDTH, **TERMS}
METASHAPE = {"f": FY, "b1": FX - FY, "cx": -1, "cy": 1, **TERMS, "p1": TERMS["p2"], "p2": TERMS["p1"]}
OPENMVG = {"focal_length": FX, "principal_point": [CX - 0.5, CY - 0.5], "disto_t2": [0.3, 0.1, 0.2, 0.02, -0.03]}


@pytest.mark.parametrize(
    ("write", "truth"),
    [
        (partial(scene.write_easymocap, distortion=[*TERMS.values()]), BROWN),
        (partial(scene.write_panoptic, distortion=[*TERMS.values()]), BROWN),
        (partial(scene.write_anipose, distortion=[*TERMS.values()]), BROWN),
        (partial(scene.write_anipose, distortion=[0.7, 0.1, 0, 0], fisheye=True), FISHEYE),
        (partial(scene.write_immersive, radial_distortion=[0.7, 0.1, 0]), FISHEYE),
        (partial(scene.write_opensfm, lens={"projection_type": "brown", "width": 64, "height": 48, **OPENSFM}), BROWN),
        (partial(scene.write_metashape, calibration=METASHAPE), BROWN),
        (partial(scene.write_openmvg, lens=OPENMVG), (BROWN[0], [FX, FX, *BROWN[1][2:]])),
    ],
)
def test_each_layouts_distortion(tmp_path, write, truth):
    write(tmp_path)
    assert_shows_what_colmap_projects(read_capture(tmp_path).views[0], *truth)


def test_the_published_immersive_check(tmp_path):
    pose = {"position": [0.00331124, 0.00012638, 0.42421246], "orientation": [-0.03295945, 0.02964607, -0.03337751]}
    lens = {"focal_length": 1111.36387, "principal_point": [1284.72965, 925.46516], "pixel_aspect_ratio": 1}
    scene.write_immersive(
        tmp_path, **pose, **lens, radial_distortion=[0.09705253, -0.01708587], width=2560, height=1920
    )
    view = read_capture(tmp_path).views[0]
    camera = view.camera.resized(2560, 1920)
    column, row = camera.project(torch.tensor([0.5, 0.5, 10.0], dtype=torch.float64))[0].numpy()
    ramps = np.dstack(np.meshgrid(np.arange(2560), np.arange(1920))).astype(np.float32) + 0.5
    shown = view.distortion.remover(camera.lens)(ramps)[int(row), int(column)]
    np.testing.assert_allclose(shown + (column % 1 - 0.5, row % 1 - 0.5), (1377.855, 1017.614), atol=0.06)


def real(name):
    if not (REAL_CAPTURES / name).exists():
        pytest.skip(f"the real capture {name} is not on this machine")
    return REAL_CAPTURES / name


@pytest.mark.parametrize(
    ("name", "files", "size", "count"),
    [
        ("panoptic", [f"hdVideos/hd_00_{n:02d}.mp4" for n in (0, 7, 30)], (64, 36), 3),
        ("easymocap", [f"images/Camera_B{n}/0.jpg" for n in range(1, 24)], (1024, 1024), 23),
        ("opensfm", [f"images/{n}.jpg" for n in range(60)], (64, 32), 3),
    ],
)
def test_real_calibrations_parse(tmp_path, name, files, size, count):
    for file in real(f"calibrations/{name}").iterdir():
        shutil.copyfile(file, tmp_path / file.name)
    for file in files:
        pixels = scene.picture(0, size=size)
        save_video(tmp_path / file, [pixels]) if file.endswith("mp4") else save_image(tmp_path / file, pixels)
    capture = read_capture(tmp_path)
    assert (capture.layout, len(capture.views)) == (name, count)
    if name != "opensfm":
        # Both rigs stand in a ring and look inwards.
        middle = np.mean([view.camera.centre for view in capture.views], 0)
        assert all(view.camera.forward @ (middle - view.camera.centre) > 0 for view in capture.views)


def test_real_llff_poses_agree_with_their_colmap_model():
    root = real("calibrations/llff")
    ours = [view.camera for view in read_capture(root, layout="llff").views]
    theirs = list(pycolmap.Reconstruction(root / "sparse/0").images.values())
    # The model knows the photos by other names, and was solved in another world.
    theirs = [next(image for image in theirs if image.name == f"{number}.jpg") for number in (0, 3, 5, 8, 14)]
    turns = Rotation.from_matrix(
        [a.rotation.T @ b.cam_from_world().rotation.matrix() for a, b in zip(ours, theirs, strict=True)]
    )
    assert np.degrees((turns * turns.mean().inv()).magnitude()).max() < 1
    centres = [np.array([a.centre for a in ours]), turns.mean().apply([b.projection_center() for b in theirs])]
    shapes = [(own - own.mean(0)) / np.linalg.norm(own - own.mean(0)) for own in centres]
    np.testing.assert_allclose(*shapes, atol=0.02)


def test_pose2sim_is_read_and_its_sizes_are_named():
    capture = read_capture(real("pose2sim"), 8)
    assert ([view.name for view in capture.views], capture.frame_count) == (["cam01", "cam02", "cam03", "cam04"], 100)
    assert "cam01, cam02 is 1080×1920, but the calibration says 1088×1920" in capture.notes[0]


def test_a_layout_or_a_file_can_be_chosen(tmp_path):
    scene.write_llff(tmp_path)
    scene.write_colmap(tmp_path, None)
    assert "--layout llff" in read_capture(tmp_path).notes[0]
    assert read_capture(tmp_path, layout="llff").layout == read_capture(tmp_path / "poses_bounds.npy").layout == "llff"
    assert read_capture(tmp_path / "sparse/0/cameras.txt").root == tmp_path
    assert_refused(lambda: read_capture(tmp_path, layout="opensfm"), "reconstruction.json")
    assert_refused(lambda: read_capture(tmp_path, layout="lff"), "choose from", "llff")


def test_a_nerfstudio_file_may_have_another_layouts_name(tmp_path):
    scene.write_transforms(tmp_path)
    assert read_capture((tmp_path / "transforms.json").rename(tmp_path / "transform.json")).layout == "nerfstudio"


def test_two_calibrations_of_one_kind_are_not_guessed_between(tmp_path):
    scene.write_anipose(tmp_path)
    shutil.copyfile(tmp_path / "Calib.toml", tmp_path / "Older.toml")
    assert_refused(lambda: read_capture(tmp_path), "Calib.toml, Older.toml")
    assert len(read_capture(tmp_path / "Older.toml").views) == 3


def test_cameras_named_unlike_their_files_are_paired_in_order_and_it_is_said(tmp_path):
    scene.write_anipose(tmp_path, name="serial{}x")
    capture = read_capture(tmp_path)
    np.testing.assert_allclose([view.camera.centre for view in capture.views], scene.CENTRES, atol=1e-12)
    assert "serialcam10x is cam10.mp4" in capture.notes[0]


@pytest.mark.parametrize("prefix", ["/gone/take/images/", "D:\\gone\\take\\images\\", "\\\\server\\share\\"])
def test_stale_absolute_paths(tmp_path, prefix):
    scene.write_transforms(tmp_path / "a")
    edit_json(
        tmp_path / "a/transforms.json",
        lambda c: [frame.update(file_path=frame["file_path"].replace("images/", prefix)) for frame in c["frames"]],
    )
    scene.write_colmap(tmp_path / "b", pattern=prefix + "{}.jpg")
    assert list(splits(tmp_path / "a")) == list(splits(tmp_path / "b")) == scene.NAMES


@pytest.mark.parametrize("write", [scene.write_transforms, scene.write_opensfm])
def test_accents_match_however_they_are_stored(tmp_path, write):
    write(tmp_path)
    for file in tmp_path.glob("*.json"):
        file.write_text(file.read_text().replace("cam2", json.dumps("caméra 2")[1:-1]))
    (tmp_path / "images/cam2.png").rename(tmp_path / unicodedata.normalize("NFD", "images/caméra 2.png"))
    (tmp_path / "test.txt").write_text("caméra 2\n", "utf-8")
    assert sorted(splits(tmp_path).values()) == ["test", "train", "train"]


def test_a_panorama_need_not_be_exactly_twice_as_wide(tmp_path):
    colmap_panoramas(tmp_path)
    save_image(tmp_path / "images/cam1.png", scene.picture(0, size=(4098, 2048)))
    capture = read_capture(tmp_path, 16)
    assert capture.views[0].photo().pixels.shape == (128, 256, 3) and not capture.notes


def many_views(root, count, kind):
    scene.write_transforms(root, kind)

    def multiply(content):
        source = root / content["frames"][0]["file_path"]
        content["frames"] = []
        for index in range(count):
            pose = np.eye(4)
            pose[0, 3] = index**2
            file = shutil.copyfile(source, source.with_stem(f"v{index}"))
            content["frames"].append({"file_path": str(file), "transform_matrix": pose.tolist()})

    edit_json(root / "transforms.json", multiply)


def held_out(root, hold_out):
    return [view.name for view in read_capture(root, hold_out=hold_out).views if view.split == "test"]


@pytest.mark.parametrize(
    ("kind", "count", "expected"), [("stills", 14, ["v4", "v12"]), ("videos", 6, ["v3"]), ("videos", 3, [])]
)
def test_a_capture_with_no_split_gets_one(tmp_path, kind, count, expected):
    many_views(tmp_path, count, kind)
    assert held_out(tmp_path, "auto") == expected and held_out(tmp_path, "listed") == []
    (tmp_path / "test.txt").write_text("")
    assert held_out(tmp_path, "auto") == []
    (tmp_path / "test.txt").write_text("v1")
    assert held_out(tmp_path, "auto") == ["v1"] and held_out(tmp_path, "none") == []
