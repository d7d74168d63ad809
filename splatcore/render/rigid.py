"""The same Gaussians in other axes: their positions, their rotations and their view-dependent colour."""

import numpy as np
import torch
from jaxtyping import Float
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from splatcore.render.gaussians import MEANS, QUATS, VIEW_COLOUR, Gaussians
from splatcore.render.sh import harmonics

SAMPLES = 64  # directions; the 15 harmonics of degree 3 need at least as many


def in_axes(gaussians: Gaussians, axes: Float[np.ndarray, "3 3"], centre: ArrayLike = (0, 0, 0)) -> Gaussians:
    """Return the Gaussians in the world where x′ = axes · (x − centre). The axes are orthonormal, of either hand."""
    rows, terms = gaussians.rows.detach().cpu().clone(), gaussians.sh.shape[1]
    rows[:, MEANS] = torch.from_numpy((rows[:, MEANS].double().numpy() - np.asarray(centre)) @ axes.T)
    # A Gaussian is the same when mirrored through its centre, so −axes serves where the axes are left-handed.
    w, x, y, z = Rotation.from_matrix(axes * np.sign(np.linalg.det(axes))).as_quat(scalar_first=True)
    product = [[w, x, y, z], [-x, w, z, -y], [-y, -z, w, x], [-z, y, -x, w]]
    rows[:, QUATS] = rows[:, QUATS] @ rows.new_tensor(product)
    if terms > 1:
        rows[:, VIEW_COLOUR] = (_sh_matrix(axes, terms).float() @ Gaussians(rows).sh[:, 1:]).flatten(1)
    return Gaussians(rows)


def _sh_matrix(axes: Float[np.ndarray, "3 3"], terms: int) -> Float[torch.Tensor, "terms-1 terms-1"]:
    """Return M such that Y(axes · d) · M = Y(d) in every direction d, where Y is the row of harmonics.

    Each degree's harmonics span a space that rotations keep, so a least-squares fit over enough directions is exact.
    """
    directions = torch.nn.functional.normalize(torch.tensor(np.random.default_rng(0).normal(size=(SAMPLES, 3))))
    turned = directions @ torch.tensor(axes).double().T
    after, before = (torch.stack(harmonics(each.unbind(1), terms), 1) for each in (turned, directions))
    return (torch.linalg.pinv(after) @ before).round(decimals=9)
