"""Any layout's poses find their pictures, however those are arranged, and what is not used is named."""

import json
import shutil
from functools import partial

import numpy as np
import pytest

from dataparsers.reading import read_capture
from tests.dataparsers.test_reading_errors import assert_refused
from tests.support import capture_writers as scene
from tests.support.capture_writers import NAMES, edit_json, picture, save_image, save_video

OPENSFM = {"width": 64, "height": 48, "focal": 1.1}
POSES = {
    "nerfstudio": scene.write_transforms,
    "colmap": scene.write_colmap,
    "llff": scene.write_llff,
    "easymocap": scene.write_easymocap,
    "anipose": scene.write_anipose,
    "openmvg": partial(scene.write_openmvg, lens={"focal_length": 70, "principal_point": [31, 25]}),
    "opensfm": partial(scene.write_opensfm, lens=OPENSFM),
    "metashape": partial(scene.write_metashape, calibration={"f": 70}),
}
ARRANGEMENTS = [
    "{name}.mp4",
    "Videos/{name}.MOV",
    "{name}/take 1.mp4",
    "frames/{name}/{frame:04d}.png",
    "{name}/images/{frame}.png",
    "images/{name}_{frame:04d}.png",
    "images/{frame:03d}-{name}.png",
    "frame{frame:06d}/{name}.png",
    "colmap_{frame}/images/{name}.png",
]


def poses_alone(root, write=scene.write_colmap):
    write(root)
    for file in [*root.rglob("*.png"), *root.rglob("*.mp4")]:
        file.unlink()


def arrange(root, pattern, frames=range(3)):
    for camera, name in enumerate(NAMES):
        if "{frame" in pattern:
            for frame in frames:
                save_image(root / pattern.format(name=name, frame=frame), picture(camera, frame))
        else:
            save_video(root / pattern.format(name=name), [picture(camera, frame) for frame in frames])


def assert_is_the_rig(capture, frames=3, absent=(), names=NAMES):
    assert ([view.name for view in capture.views], capture.frame_count) == (names, frames)
    np.testing.assert_allclose([view.camera.centre for view in capture.views], scene.CENTRES, atol=1e-3)
    for camera, view in enumerate(capture.views):
        for frame in range(frames):
            photo = view.photo(frame)
            if (camera, frame) in absent:
                assert not photo.mask.any()
            else:
                assert np.abs(photo.pixels - scene.colour(camera, frame)).max() <= 3, (camera, frame)


@pytest.mark.parametrize("pattern", ARRANGEMENTS)
@pytest.mark.parametrize("layout", POSES)
def test_every_layouts_poses_take_every_arrangement(tmp_path, layout, pattern):
    poses_alone(tmp_path, POSES[layout])
    arrange(tmp_path, pattern)
    assert_is_the_rig(read_capture(tmp_path))


@pytest.mark.parametrize("layout", ["nerfstudio", "openmvg", "opensfm", "metashape"])
def test_videos_are_preferred_to_the_stills_that_were_posed(tmp_path, layout):
    POSES[layout](tmp_path)
    arrange(tmp_path, "videos/{name}.mp4")
    assert_is_the_rig(capture := read_capture(tmp_path))
    assert "no pose: images/cam1.png, images/cam2.png, images/cam10.png." in " ".join(capture.notes)


def test_the_video_of_a_live_photo_is_no_footage(tmp_path):
    POSES["metashape"](tmp_path)
    for name in NAMES:
        tags = {"com.apple.quicktime.content.identifier": name}
        save_video(tmp_path / f"images/{name}.MOV", [picture(0)] * 3, tags=tags)
    assert_is_the_rig(read_capture(tmp_path), 1)


def test_plots_in_a_cameras_folder_are_not_its_frames(tmp_path):
    poses_alone(tmp_path, partial(scene.write_anipose, name="{}"))
    arrange(tmp_path, "{name}/{name}-take1.mp4")
    arrange(tmp_path, "{name}/reprojection-{frame}.png", (0, 19, 7, 8))
    assert_is_the_rig(capture := read_capture(tmp_path))
    assert "cam1/reprojection-19.png" in capture.notes[0]
    arrange(tmp_path, "{name}/{name}-take2.mp4")
    assert_refused(lambda: read_capture(tmp_path), "several videos", "cam1-take1.mp4, cam1-take2.mp4")


def test_two_takes_are_not_guessed_between(tmp_path):
    poses_alone(tmp_path)
    arrange(tmp_path, "morning/{name}.mp4")
    assert_is_the_rig(read_capture(tmp_path))
    arrange(tmp_path, "evening/{name}.mp4")
    assert_refused(lambda: read_capture(tmp_path), "evening", "morning")


def test_reduced_copies_are_not_moments_and_do_not_stand_in(tmp_path):
    scene.write_colmap(tmp_path)
    for copy in ("images_2", "images_4"):
        shutil.copytree(tmp_path / "images", tmp_path / copy)
    assert_is_the_rig(capture := read_capture(tmp_path), 1)
    assert capture.views[0].media.path.parent.name == "images" and "images_4/cam1.png" in capture.notes[0]


def register_every_frame(root, pattern, drift):
    poses_alone(root)
    arrange(root, pattern)
    lines = [line.split() for line in (root / "sparse/0/images.txt").read_text().splitlines()[::2]]
    rows = [
        [
            3 * camera + frame,
            *row[1:5],
            float(row[5]) + drift * frame,
            *row[6:9],
            pattern.format(name=name, frame=frame),
        ]
        for camera, (name, row) in enumerate(zip(NAMES, lines, strict=True))
        for frame in range(3)
    ]
    text = "".join(" ".join(map(str, row)).replace("images/", "") + "\n\n" for row in rows)
    (root / "sparse/0/images.txt").write_text(text)


@pytest.mark.parametrize("pattern", ["{name}/{frame:04d}.png", "{frame}/{name}.png", "{name}_{frame}.png"])
def test_a_rig_with_every_frame_posed_is_a_clip_unless_it_moves(tmp_path, pattern):
    register_every_frame(tmp_path / "fixed", f"images/{pattern}", 1e-4)
    assert_is_the_rig(read_capture(tmp_path / "fixed"))
    register_every_frame(tmp_path / "moving", f"images/{pattern}", 0.1)
    walk = read_capture(tmp_path / "moving")
    assert (len(walk.views), walk.frame_count) == (9, 1)


def test_a_model_for_each_moment(tmp_path):
    for frame in range(3):
        scene.write_colmap(tmp_path, None, folder=f"colmap_{frame}/sparse/0")
    arrange(tmp_path, "colmap_{frame}/images/{name}.png")
    assert_is_the_rig(capture := read_capture(tmp_path))
    assert "colmap_1/sparse/0/cameras.txt" in capture.notes[0]


@pytest.mark.parametrize(
    "pattern", ["images/{name}/{name}_{frame:04d}.png", "images/{name}/{frame}.png", "{frame}/{name}.png"]
)
@pytest.mark.parametrize("lost", [0, 2])
def test_a_missing_frame_shifts_nothing(tmp_path, pattern, lost):
    poses_alone(tmp_path)
    arrange(tmp_path, pattern, range(5))
    (tmp_path / pattern.format(name="cam2", frame=lost)).unlink()
    assert_is_the_rig(read_capture(tmp_path), 5, absent=[(1, lost)])


@pytest.mark.parametrize("copy", ["cam2_1 (1).png", "cam2_1 copy.png", "cam2_1.bmp", "preview.png"])
def test_a_doubled_frame_shifts_nothing_and_is_named(tmp_path, copy):
    poses_alone(tmp_path)
    arrange(tmp_path, "images/{name}/{name}_{frame}.png")
    save_image(tmp_path / "images/cam2" / copy, picture(0))
    assert_is_the_rig(capture := read_capture(tmp_path))
    assert capture.notes == (f"Left out, for they have no pose: images/cam2/{copy}.",)


def test_a_gap_shifts_nothing_in_a_camera_with_an_offset(tmp_path):
    poses_alone(tmp_path)
    arrange(tmp_path, "images/{name}/{frame:04d}.png", range(6))
    (tmp_path / "images/cam2/0003.png").unlink()
    (tmp_path / "Sync.JSON").write_text(json.dumps({"CAM2": 1 / 30}))
    early = read_capture(tmp_path).views[1]
    assert [early.frame_name(frame) for frame in (0, 1, 3, 4)] == ["0001", "0002", "0004", "0005"]


@pytest.mark.parametrize(
    ("number", "noted"),
    [
        (lambda camera, frame: 5 * frame + 10, False),
        (lambda camera, frame: 1000 * camera + frame, True),
        (lambda camera, frame: 1_700_000_000_000 + 33 * frame + (camera + frame) % 3, False),
    ],
)
def test_strides_clocks_and_counters_of_their_own(tmp_path, number, noted):
    poses_alone(tmp_path)
    for camera, name in enumerate(NAMES):
        for frame in {*range(6)} - {3} if camera == 1 else range(6):
            save_image(tmp_path / f"images/{name}/IMG_{number(camera, frame)}.png", picture(camera, frame))
    assert_is_the_rig(capture := read_capture(tmp_path), 6, absent=[(1, 3)])
    assert ("its own first frame" in " ".join(capture.notes)) == noted


@pytest.mark.parametrize("layout", ["llff", "anipose", "nerfstudio"])
@pytest.mark.parametrize("chapters", [("GX01{:04d}", "GX02{:04d}"), ("GOPR{:04d}", "GP01{:04d}")])
def test_a_gopros_chapters_are_one_camera(tmp_path, layout, chapters):
    poses_alone(tmp_path, POSES[layout])
    # LLFF's rows are in the order of cam1, cam10 and cam2.
    numbers = (41, 43, 42) if layout == "llff" else (41, 42, 43)
    for camera, number in enumerate(numbers):
        for chapter, frames in zip(chapters, (range(3), range(3, 5)), strict=True):
            save_video(tmp_path / f"{chapter.format(number)}.MP4", [picture(camera, frame) for frame in frames])
    names = [chapters[0].format(number) for number in numbers]
    if layout == "nerfstudio":
        rename = lambda c: [f.update(file_path=f"{n}.MP4") for f, n in zip(c["frames"], names, strict=True)]  # noqa: E731
        edit_json(tmp_path / "transforms.json", rename)
    capture = read_capture(tmp_path)
    views = sorted(capture.views, key=lambda view: names.index(view.name))
    assert_is_the_rig(type(capture)(**vars(capture) | {"views": views}), 5, names=names)


def test_numbers_as_names_are_not_confused_with_a_date(tmp_path):
    poses_alone(tmp_path, partial(scene.write_anipose, name="{}"))
    toml = tmp_path / "Calib.toml"
    toml.write_text(toml.read_text().replace('"cam1"', "1").replace('"cam2"', '"2"').replace('"cam10"', "10"))
    arrange(tmp_path, "videos-raw/2019-10-02-vid01-{name}.mp4")
    assert_is_the_rig(capture := read_capture(tmp_path), names=[f"2019-10-02-vid01-{name}" for name in NAMES])
    assert not capture.notes


def test_metashape_groups_are_folders(tmp_path):
    POSES["metashape"](tmp_path)
    xml = tmp_path / "cameras.xml"
    text = xml.read_text().replace('label="cam2"', 'label="cam1"').replace("<group>", '<group label="b">')
    xml.write_text(
        text.replace("<cameras>", '<cameras><group label="a">').replace(
            '<group label="b">', '</group><group label="b">'
        )
    )
    for old, new in (("cam1", "a/cam1"), ("cam2", "b/cam1"), ("cam10", "b/cam10")):
        (tmp_path / "images" / new).parent.mkdir(exist_ok=True)
        (tmp_path / f"images/{old}.png").rename(tmp_path / f"images/{new}.png")
    assert_is_the_rig(read_capture(tmp_path), 1, names=["a/cam1", "b/cam1", "b/cam10"])


def test_letter_case_makes_no_difference(tmp_path):
    scene.write_transforms(tmp_path)
    (tmp_path / "Test.TXT").write_text("CAM2")
    for old, new in (
        ("images/cam2.png", "images/cAM2.PNG"),
        ("images", "Images"),
        ("transforms.json", "Transforms.json"),
    ):
        (tmp_path / old).rename(tmp_path / new)
    assert [view.name for view in read_capture(tmp_path).views if view.split == "test"] == ["cAM2"]


def test_every_file_is_used_or_named(tmp_path):
    scene.write_colmap(tmp_path)
    strays = ["images/cam7.png", "masks/cam8.png", "depths/cam9.png", "old/deep/er/x.jpg"]
    for name in [*strays, *(f"renders/{number}.png" for number in range(20))]:
        save_image(tmp_path / name, picture(0))
    (tmp_path / "IMG_1.CR3").touch()
    (tmp_path / "dense.ply").touch()
    (tmp_path / "loop").symlink_to(tmp_path)
    notes = " ".join(read_capture(tmp_path).notes)
    assert all(name in notes for name in [*strays, "renders/ (20 files)", "IMG_1.CR3", "develop raw", "dense.ply"])
    assert "cam1.png" not in notes and "cameras.txt" not in notes


def test_pictures_that_cannot_be_read_are_named_with_what_to_do(tmp_path):
    poses_alone(tmp_path)
    (tmp_path / "images/cam1.NEF").touch()
    assert_refused(lambda: read_capture(tmp_path), "cam1.NEF", "develop raw")


@pytest.mark.parametrize("order", ["text", "numbers"])
def test_the_pictures_decide_the_order_of_llffs_rows(rig, tmp_path, order):
    views = read_capture(rig).views[:12]
    rows = {}
    for number, view in enumerate(views, 1):
        shutil.copyfile(view.media.path, tmp_path / f"cam{number}.mp4")
        (right, down, forward), lens = view.camera.rotation, view.camera.lens
        columns = [down, right, -forward, view.camera.centre, (lens.height, lens.width, lens.fx)]
        rows[f"cam{number}.mp4"] = [*np.transpose(columns).flat, 1, 9]
    np.save(tmp_path / "poses_bounds.npy", [rows[name] for name in (sorted(rows) if order == "text" else rows)])
    capture = read_capture(tmp_path)
    np.testing.assert_allclose(*([view.camera.centre for view in own] for own in (capture.views, views)), atol=1e-9)
    assert order in capture.notes[0] and "pictures agree" in capture.notes[0]
