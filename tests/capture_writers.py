"""One small scene, written in every layout by code that shares nothing with the readers."""

import json
from pathlib import Path

import av
import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

WIDTH, HEIGHT = 64, 48
FX, FY, CX, CY = 70.0, 72.0, 31.0, 25.0
NUMBERS = (1, 2, 10)
NAMES = ["cam1", "cam2", "cam10"]
ROTATIONS = Rotation.from_rotvec([[0.1, 0.3, -0.2], [-0.2, 0.1, 0.4], [0.3, -0.4, 0.1]])  # world to camera
CENTRES = np.array([[1.0, -0.5, -3.0], [0.0, 0.4, -3.5], [-1.2, -0.6, -2.8]])
POINTS = np.array([[0.1, 0.2, 0.3], [-0.4, 0.0, 0.5]])
POINT_COLOURS = np.array([[255, 0, 51], [0, 102, 255]])


def colour(camera, frame=0):
    """Every picture is one colour that tells which it is."""
    return np.array([40 + 80 * camera, 30 + 8 * frame, 200])


def picture(camera, frame=0, size=(WIDTH, HEIGHT)):
    return np.full((size[1], size[0], 3), colour(camera, frame), np.uint8)


def save_image(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def save_video(path, frames, *, codec="libx264", options=None, rate=25, layout="rgb24", first_time=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    frames = [av.VideoFrame.from_ndarray(pixels, format=layout) for pixels in frames]
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, rate, {"crf": "5", **(options or {})})
        stream.width, stream.height, stream.pix_fmt = frames[0].width, frames[0].height, "yuv420p"
        for index, frame in enumerate(frames):
            frame.pts = first_time + index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def save_media(root, kind, frames=3):
    """Stills, videos or folders for every camera. Returns their paths below `root`."""
    paths = [{"stills": f"images/{n}.png", "videos": f"videos/{n}.mp4", "folders": f"images/{n}"}[kind] for n in NAMES]
    for camera, path in enumerate(paths):
        if kind == "videos":
            save_video(root / path, [picture(camera, frame) for frame in range(frames)])
        elif kind == "stills":
            save_image(root / path, picture(camera))
        else:
            for frame in range(frames):
                save_image(root / path / f"{frame + 9}.png", picture(camera, frame))
    return paths


def world_to_camera(camera):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = ROTATIONS[camera].as_matrix(), -ROTATIONS[camera].apply(CENTRES[camera])
    return matrix


def gl_pose(camera):
    matrix = np.linalg.inv(world_to_camera(camera))
    matrix[:, 1:3] *= -1
    return matrix.tolist()


def edit_json(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def write_transforms(root: Path, kind="stills", **extra):
    paths = save_media(root, "folders" if kind == "timed" else kind)
    frames = [{"file_path": path, "transform_matrix": gl_pose(camera)} for camera, path in enumerate(paths)]
    if kind == "timed":
        frames = [
            {**frame, "file_path": f"{frame['file_path']}/{index + 9}.png", "time": index / 2}
            for index in (2, 0, 1)
            for frame in frames
        ]
    header = ["ply", "format ascii 1.0", f"element vertex {len(POINTS)}"]
    header += [f"property float {axis}" for axis in "xyz"] + [f"property uchar {c}" for c in ("red", "green", "blue")]
    rows = [" ".join(map(str, [*point, *rgb])) for point, rgb in zip(POINTS, POINT_COLOURS, strict=True)]
    (root / "points.ply").write_text("\n".join([*header, "end_header", *rows, ""]))
    lens = {"w": WIDTH, "h": HEIGHT, "fl_x": FX, "fl_y": FY, "cx": CX, "cy": CY}
    (root / "transforms.json").write_text(
        json.dumps({**lens, "ply_file_path": "points.ply", "frames": frames, **extra})
    )


def write_colmap(root: Path, kind="stills", *, lens=None, folder="sparse/0", pattern="{}.jpg"):
    """The model describes JPEGs of twice the size, as after the pictures were reduced."""
    save_media(root, kind)
    model = root / folder
    model.mkdir(parents=True)
    lens = lens or f"PINHOLE {2 * WIDTH} {2 * HEIGHT} {2 * FX} {2 * FY} {2 * CX} {2 * CY}"
    (model / "cameras.txt").write_text(f"1 {lens}\n")
    images = ""
    for camera, name in enumerate(NAMES):
        numbers = [*np.roll(ROTATIONS[camera].as_quat(), 1), *world_to_camera(camera)[:3, 3]]
        images += f"{camera + 1} {' '.join(map(str, numbers))} 1 {pattern.format(name)}\n1 1 1 2 2 2\n"
    (model / "images.txt").write_text(images)
    rows = [[i + 1, *POINTS[i], *POINT_COLOURS[i], 0.5, 1, i, 2, i, 3, i] for i in range(len(POINTS))]
    (model / "points3D.txt").write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))


def write_dynamic(root: Path):
    for file, cameras in (("train_meta.json", (2, 0)), ("test_meta.json", (1,))):
        meta = {"w": WIDTH, "h": HEIGHT, "k": [], "w2c": [], "fn": [], "cam_id": []}
        for frame in range(3):
            meta["k"].append([[[FX, 0, CX], [0, FY, CY], [0, 0, 1]] for _ in cameras])
            meta["w2c"].append([world_to_camera(camera).tolist() for camera in cameras])
            meta["cam_id"].append([NUMBERS[camera] for camera in cameras])
            meta["fn"].append([f"{NUMBERS[camera]}/{frame:06d}.png" for camera in cameras])
            for camera, name in zip(cameras, meta["fn"][-1], strict=True):
                save_image(root / "ims" / name, picture(camera, frame))
                save_image(root / "seg" / name, np.zeros((HEIGHT, WIDTH), np.uint8))
        (root / file).write_text(json.dumps(meta))
    np.savez(root / "init_pt_cld.npz", data=np.column_stack([POINTS, POINT_COLOURS / 255, [0, 1]]))
