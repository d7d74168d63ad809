"""One small scene, written in every layout by code that shares nothing with the readers."""

import json
import struct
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


def save_video(
    path, frames, *, codec="libx264", options=None, rate=25, layout="rgb24", first_time=0, turn=0, tags=None
):
    path.parent.mkdir(parents=True, exist_ok=True)
    frames = [av.VideoFrame.from_ndarray(pixels, format=layout) for pixels in frames]
    with av.open(path, "w", options={"movflags": "use_metadata_tags"} if tags else {}) as container:
        container.metadata.update(tags or {})
        stream = container.add_stream(codec, rate, {"crf": "5", **(options or {})})
        stream.cctx.width, stream.cctx.height, stream.cctx.pix_fmt = frames[0].width, frames[0].height, "yuv420p"
        if turn:
            stream.set_display_rotation(turn)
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


def save_ply(path, points=POINTS, colours=POINT_COLOURS):
    header = ["ply", "format ascii 1.0", f"element vertex {len(points)}"]
    header += [f"property float {axis}" for axis in "xyz"] + [f"property uchar {c}" for c in ("red", "green", "blue")]
    rows = [" ".join(map(str, [*point, *rgb])) for point, rgb in zip(points, colours, strict=True)]
    path.write_text("\n".join([*header, "end_header", *rows, ""]))


def write_transforms(root: Path, kind="stills", **extra):
    paths = save_media(root, "folders" if kind == "timed" else kind)
    frames = [{"file_path": path, "transform_matrix": gl_pose(camera)} for camera, path in enumerate(paths)]
    if kind == "timed":
        frames = [
            {**frame, "file_path": f"{frame['file_path']}/{index + 9}.png", "time": index / 2}
            for index in (2, 0, 1)
            for frame in frames
        ]
    save_ply(root / "points.ply")
    lens = {"w": WIDTH, "h": HEIGHT, "fl_x": FX, "fl_y": FY, "cx": CX, "cy": CY}
    (root / "transforms.json").write_text(
        json.dumps({**lens, "ply_file_path": "points.ply", "frames": frames, **extra})
    )


def write_colmap(root: Path, kind="stills", *, lens=None, folder="sparse/0", pattern="{}.jpg"):
    """The model describes JPEGs of twice the size, as after the pictures were reduced."""
    if kind:
        save_media(root, kind)
    model = root / folder
    model.mkdir(parents=True, exist_ok=True)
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


def opencv_matrix(scale=1):
    """OpenCV puts the first pixel's centre at 0."""
    return [[scale * FX, 0, scale * CX - 0.5], [0, scale * FY, scale * CY - 0.5], [0, 0, 1]]


OPENCV_K = opencv_matrix()
PANORAMA = (2 * HEIGHT, HEIGHT)


def rotation(camera):
    return ROTATIONS[camera].as_matrix().tolist()


def rotation_vector(camera):
    return ROTATIONS[camera].as_rotvec().tolist()


def translation(camera):
    return world_to_camera(camera)[:3, 3].tolist()


def save_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))


def save_videos(root, pattern, labels=NAMES):
    for camera, label in enumerate(labels):
        save_video(root / pattern.format(label), [picture(camera, frame) for frame in range(3)])


def save_panoramas(root, folder="images"):
    for camera, name in enumerate(NAMES):
        save_image(root / folder / f"{name}.png", picture(camera, size=PANORAMA))


def write_llff(root: Path):
    save_videos(root, "{}.mp4")
    rows = []
    for camera in np.argsort(NAMES):
        right, down, forward = rotation(camera)
        columns = [down, right, np.negative(forward), CENTRES[camera], (2 * HEIGHT, 2 * WIDTH, 2 * FX)]
        rows.append([*np.transpose(columns).flat, 1.0, 9.0])
    np.save(root / "poses_bounds.npy", rows)


def write_easymocap(root: Path, folder=".", kind="videos", distortion=(0, 0, 0, 0, 0)):
    """With a folder, in EasyVolcap's dialect: sizes, `D_`, and a matrix in place of the rotation vector."""
    save_media(root, kind)

    def matrix(key, values, rows):
        data = np.ravel(values).astype(float).tolist()
        return f"{key}: !!opencv-matrix\n  rows: {rows}\n  cols: {len(data) // rows}\n  dt: d\n  data: {data}\n"

    def header(names):
        return "%YAML:1.0\n---\nnames:\n" + "".join(f'  - none\n  - "{name}"\n' for name in names)

    lenses, poses, volcap = header([*NAMES[::-1], "spare"]), header(NAMES), folder != "."
    for camera, name in enumerate(NAMES):
        lenses += matrix(f"K_{name}", opencv_matrix(1 + volcap), 3)
        lenses += matrix(f"D_{name}" if volcap else f"dist_{name}", distortion, 1)
        lenses += f"H_{name}: {2.0 * HEIGHT}\nW_{name}: {2 * WIDTH}\n" * volcap
        poses += matrix(*((f"Rot_{name}", rotation(camera)) if volcap else (f"R_{name}", rotation_vector(camera))), 3)
        poses += matrix(f"T_{name}", translation(camera), 3)
    (root / folder).mkdir(exist_ok=True)
    (root / folder / "intri.yml").write_text(lenses)
    (root / folder / "extri.yml").write_text(poses)


def write_panoptic(root: Path, distortion=(0, 0, 0, 0, 0)):
    names = [f"00_{number:02d}" for number in NUMBERS]
    save_videos(root, "hdVideos/hd_{}.mp4", names)
    shared = {"type": "hd", "resolution": [WIDTH, HEIGHT], "K": OPENCV_K, "distCoef": distortion}
    cameras = [
        {**shared, "name": name, "R": rotation(camera), "t": [[value] for value in translation(camera)]}
        for camera, name in enumerate(names)
    ]
    extra = [{**cameras[2], "name": "00_01", "type": "vga"}, {**cameras[0], "name": "00_30"}]
    save_json(root / "calibration_160906_band1.json", {"cameras": [*extra, *cameras]})


def write_immersive(root: Path, **changes):
    names = [f"camera_{number:04d}" for number in NUMBERS]
    save_videos(root, "{}.mp4", names)
    lens = {"focal_length": FX, "pixel_aspect_ratio": FY / FX, "principal_point": [CX, CY]}
    shared = {**lens, "width": float(WIDTH), "height": float(HEIGHT), "radial_distortion": [1 / 3, 2 / 15, 0]}
    models = [
        {**shared, "name": name, "position": CENTRES[camera].tolist(), "orientation": rotation_vector(camera)} | changes
        for camera, name in enumerate(names)
    ]
    save_json(root / "models.json", [*models, {**models[0], "name": "camera_0046"}])


def write_anipose(root: Path, name="int_{}_img", file="{}.mp4", distortion=(0, 0, 0, 0), fisheye=False):
    save_videos(root, file)
    text = ""
    for camera, label in enumerate(NAMES):
        table = {
            "name": name.format(label),
            "size": [float(WIDTH), float(HEIGHT)],
            "matrix": OPENCV_K,
            "fisheye": fisheye,
        }
        table |= {"distortions": distortion, "rotation": rotation_vector(camera), "translation": translation(camera)}
        text += f"[cam_{camera}]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items())
    (root / "Calib.toml").write_text(text + "[metadata]\nadjusted = false\n")
    (root / "Config.toml").write_text("[project]\nframe_rate = 25\n")


def openmvg_records(cameras, lens=None):
    """A view with no pose comes first, so that keys and pose ids differ."""
    width, height = (WIDTH, HEIGHT) if lens else PANORAMA
    files = ["lost.png", *(f"{NAMES[camera]}.png" for camera in cameras)]
    view = {"local_path": "", "width": width, "height": height, "id_intrinsic": 0}
    views = [{"ptr_wrapper": {"data": {**view, "filename": file, "id_pose": 7 - n}}} for n, file in enumerate(files)]
    poses = [{"rotation": rotation(camera), "center": CENTRES[camera].tolist()} for camera in cameras]
    data = lens or {"value0": {"width": width, "height": height}}
    return {
        "root_path": "C:\\gone\\images",
        "views": [{"key": key, "value": value} for key, value in enumerate(views)],
        "intrinsics": [{"key": 0, "value": {"ptr_wrapper": {"data": data}}}],
        "extrinsics": [{"key": 6 - n, "value": pose} for n, pose in enumerate(poses)],
        "structure": [{"key": key, "value": {"X": point}} for key, point in enumerate(POINTS.tolist())],
    }


def write_openmvg(root: Path, lens=None):
    save_media(root, "stills") if lens else save_panoramas(root)
    save_json(root / "sfm_data.json", openmvg_records(range(3), lens))


def write_odgs(root: Path):
    save_panoramas(root)
    records = openmvg_records(range(3))
    empty = {"views": [], "intrinsics": [], "extrinsics": [], "structure": []}
    for part in ("views", "extrinsics"):
        save_json(root / f"data_{part}.json", empty | {part: records[part]})
    save_ply(root / "pcd.ply", [*POINTS, CENTRES[0]], [*POINT_COLOURS, (0, 255, 0)])


def write_omnigs(root: Path):
    save_panoramas(root, "imgs")
    for part, cameras in (("", (0, 1, 2)), ("_train", (2, 0)), ("_test", (1,))):
        save_json(root / f"openMVG/data_openmvg{part}.json", openmvg_records(cameras))


def write_360roam(root: Path):
    save_panoramas(root)
    poses = [np.linalg.inv(world_to_camera(camera)).tolist() for camera in range(3)]
    records = [{"rgb_file": f"{name}.png", "transform_matrix": pose} for name, pose in zip(NAMES, poses, strict=True)]
    save_json(root / "pose_c2w.json", {"train": records[::2], "test": records[1:2]})
    save_ply(root / "scene.ply")


def write_omniblender(root: Path):
    save_panoramas(root)
    frames = [{"file_path": f"{name}.png", "transform_matrix": gl_pose(camera)} for camera, name in enumerate(NAMES)]
    save_json(root / "transform.json", {"frames": frames})


def write_panoramic_colmap(root: Path, lens, folder="sparse/0", images="images"):
    write_colmap(root, None, lens=lens, folder=folder)
    save_panoramas(root, images)


def write_ricoh360(root: Path):
    write_panoramic_colmap(root, "SIMPLE_PINHOLE 96 48 1 48 24", "output_dir/colmap", "imgs")
    save_image(root / "imgs/mask.png", picture(0, size=PANORAMA))


def write_binary_spheresfm(root: Path):
    save_panoramas(root)
    model = root / "sparse/0"
    model.mkdir(parents=True)
    (model / "cameras.bin").write_bytes(struct.pack("<QIiQQ3d", 1, 1, 11, *PANORAMA, 1, 48, 24))
    images = struct.pack("<Q", 3)
    for camera, name in enumerate(NAMES):
        images += struct.pack("<I7dI", camera + 1, *np.roll(ROTATIONS[camera].as_quat(), 1), *translation(camera), 1)
        images += f"{name}.png\0".encode() + struct.pack("<Q", 0)
    (model / "images.bin").write_bytes(images)
    (model / "points3D.bin").write_bytes(struct.pack("<Q", 0))


def write_opensfm(root: Path, lens=None):
    save_media(root, "stills") if lens else save_panoramas(root)
    cameras = {"v2": lens or {"projection_type": "spherical", "width": 960, "height": 480}}
    shots = {
        f"{name}.png": {"camera": "v2", "rotation": rotation_vector(camera), "translation": translation(camera)}
        for camera, name in enumerate(NAMES)
    }
    points = {n: {"coordinates": POINTS[n].tolist(), "color": POINT_COLOURS[n].tolist()} for n in range(len(POINTS))}
    island = {"cameras": cameras, "shots": {"lost.png": shots["cam1.png"]}, "points": {}}
    save_json(root / "reconstruction.json", [island, {"cameras": cameras, "shots": shots, "points": points}])


def write_metashape(root: Path, calibration=None):
    """The cameras lie in a component that is scaled, turned and shifted against the world."""
    save_media(root, "stills") if calibration else save_panoramas(root)
    turn, shift, scale = Rotation.from_rotvec([0.5, -1.0, 0.2]).as_matrix(), np.array([3.0, -2.0, 1.0]), 2.5

    def text(values):
        return " ".join(map(str, np.ravel(values)))

    cameras = []
    for camera, name in enumerate(NAMES):
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = turn.T @ np.transpose(rotation(camera)), turn.T @ (CENTRES[camera] - shift) / scale
        cameras.append(
            f'<camera sensor_id="0" component_id="0" label="{name}"><transform>{text(pose)}</transform></camera>'
        )
    kind, (width, height) = ("frame", (WIDTH, HEIGHT)) if calibration else ("spherical", PANORAMA)
    terms = "".join(f"<{key}>{value}</{key}>" for key, value in (calibration or {}).items())
    (root / "cameras.xml").write_text(f"""<?xml version="1.0" encoding="UTF-8"?>
<document version="2.0.0"><chunk label="Chunk 1">
  <sensors><sensor id="0" type="{kind}"><resolution width="{width}" height="{height}"/>
    <calibration class="adjusted"><resolution width="{width}" height="{height}"/>{terms}</calibration>
  </sensor></sensors>
  <components><component id="0"><transform>
    <rotation>{text(turn)}</rotation><translation>{text(shift)}</translation><scale>{scale}</scale>
  </transform></component></components>
  <cameras>{cameras[0]}<group>{cameras[1]}{cameras[2]}</group><camera sensor_id="0" label="lost"/></cameras>
</chunk></document>""")
    save_ply(root / "cloud.ply")


def damage(path, packets):
    """Overwrite some of a video's packets, and leave its index whole."""
    with av.open(path) as container:
        places = [(packet.pos, packet.size) for packet in container.demux()]
    with path.open("r+b") as file:
        for start, size in (places[index] for index in packets):
            file.seek(start)
            file.write(b"\xff" * size)
