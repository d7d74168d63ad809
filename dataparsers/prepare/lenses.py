"""How much freedom a rig's lenses need.

One picture for each camera fixes a focal length poorly, and its error turns the camera. Rigs often have one kind of
lens, so the simplest model that fits about as well as the freest is taken.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import pycolmap

# Whether cameras of one size share a lens, and its model, from the fewest parameters to the most.
CHOICES = ((True, "SIMPLE_PINHOLE"), (True, "RADIAL"), (False, "SIMPLE_PINHOLE"), (False, "SIMPLE_RADIAL"))
SLACK = 1.04  # in mean reprojection error
MAX_SIGHTINGS = 15_000  # of points, by which the models are compared
TOLERANCE = 1e-5  # Adjustment ends once a step gains less than this share. COLMAP's own takes 100 steps regardless.
MAX_DIRECT = 30  # cameras. A direct solver's time grows as the square of the number that see a point.


def with_simplest_lenses(model: pycolmap.Reconstruction) -> pycolmap.Reconstruction:
    stride = math.ceil(model.compute_num_observations() / MAX_SIGHTINGS)
    fits = [adjusted(model, shared, kind, stride) for shared, kind in CHOICES]
    errors = [fit.compute_mean_reprojection_error() for fit in fits]
    simplest = next(index for index, error in enumerate(errors) if error <= SLACK * min(errors))
    return fits[simplest] if stride == 1 else adjusted(model, *CHOICES[simplest], 1)


def adjusted(model: pycolmap.Reconstruction, shared: bool, kind: str, stride: int) -> pycolmap.Reconstruction:
    """A copy of the model with other lenses and every so many of its points, after bundle adjustment."""
    import pycolmap

    groups: dict[object, list[pycolmap.Image]] = {}
    for image in (image for image in model.images.values() if image.has_pose):
        lens = model.cameras[image.camera_id]
        groups.setdefault((lens.width, lens.height) if shared else image.image_id, []).append(image)
    copy = pycolmap.Reconstruction()
    for number, images in enumerate(groups.values(), 1):
        lenses = [model.cameras[image.camera_id] for image in images]
        focal, like = float(np.median([lens.focal_length for lens in lenses])), lenses[0]
        copy.add_camera_with_trivial_rig(
            pycolmap.Camera.create_from_model_name(number, kind, focal, like.width, like.height)
        )
        for image in images:
            keypoints = np.array([point.xy for point in image.points2D])
            fresh = pycolmap.Image(name=image.name, keypoints=keypoints, camera_id=number, image_id=image.image_id)
            copy.add_image_with_trivial_frame(fresh, image.cam_from_world())
    for point in list(model.points3D.values())[::stride]:
        copy.add_point3D(point.xyz, point.track, point.color)
    options = pycolmap.BundleAdjustmentOptions(print_summary=False)
    # Things that moved between the cameras' exposures must not bend the solution.
    options.ceres.loss_function_type, options.ceres.loss_function_scale = pycolmap.LossFunctionType.CAUCHY, 0.5
    options.ceres.solver_options.function_tolerance = TOLERANCE
    options.ceres.max_num_images_direct_dense_cpu_solver = MAX_DIRECT
    options.ceres.max_num_images_direct_sparse_cpu_solver = MAX_DIRECT + 1
    # Not `pycolmap.bundle_adjustment`, which turns COLMAP's log back on.
    config = pycolmap.BundleAdjustmentConfig()
    for number in copy.reg_image_ids():
        config.add_image(number)
    config.fix_gauge(pycolmap.BundleAdjustmentGauge.TWO_CAMS_FROM_WORLD)
    pycolmap.create_default_bundle_adjuster(options, config, copy).solve()
    copy.update_point_3d_errors()
    return copy
