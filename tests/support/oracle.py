"""A slow float64 renderer in matrix form that shares no maths with the product."""

import math

import torch
from gsplat.cuda._torch_impl import _quat_scale_to_covar_preci, _spherical_harmonics


def pixel_rays(lens):
    j, i = torch.meshgrid(torch.arange(lens.height).double(), torch.arange(lens.width).double(), indexing="ij")
    if lens.model == "pinhole":
        return torch.stack([(i + 0.5 - lens.cx) / lens.fx, (j + 0.5 - lens.cy) / lens.fy, torch.ones_like(i)], -1)
    if lens.model == "fisheye":
        offset = torch.complex((i + 0.5 - lens.cx) / lens.fx, (j + 0.5 - lens.cy) / lens.fy)
        tilt, turn = offset.abs().clamp(max=math.pi), offset.angle()
        return torch.stack([tilt.sin() * turn.cos(), tilt.sin() * turn.sin(), tilt.cos()], -1)
    span = math.pi if lens.model == "hemisphere" else 2 * math.pi
    lon, lat = span * ((i + 0.5) / lens.width - 0.5), math.pi * ((j + 0.5) / lens.height - 0.5)
    return torch.stack([lat.cos() * lon.sin(), lat.sin(), lat.cos() * lon.cos()], -1)


def squared_distances(points, covariances, lens):
    """The squared Mahalanobis distance of every pixel from every splat, and each splat's depth."""
    rays = pixel_rays(lens)
    if lens.model == "pinhole":
        depth = points[:, 2]
        centre, focal = points[:, :2] / depth[:, None], torch.tensor([lens.fx, lens.fy]).double()
        size, principal = torch.tensor([lens.width, lens.height]).double(), torch.tensor([lens.cx, lens.cy]).double()
        limited = centre.clamp((-0.15 * size - principal) / focal, (1.15 * size - principal) / focal)
        plane = torch.cat([torch.eye(2).double().expand(len(points), 2, 2), -limited[..., None]], -1)
        blur, offsets = torch.diag(0.3 / focal**2), rays[None, ..., :2] - centre[:, None, None]
        ahead = torch.ones(offsets.shape[:-1], dtype=torch.bool)
    else:
        depth = points.norm(dim=1)
        normal = points / depth[:, None]
        first = torch.nn.functional.normalize(torch.linalg.cross(normal, normal.new_tensor([[0.3, 0.5, 0.81]])), dim=1)
        plane = torch.stack([first, torch.linalg.cross(normal, first)], 1)
        facing = torch.einsum("nk,hwk->nhw", normal, rays)
        ahead = facing > 1e-9
        offsets = torch.einsum("nik,hwk->nhwi", plane, rays) / facing.clamp(min=1e-9)[..., None]
        blur = 0.3 * (1 / lens.fy if lens.model == "fisheye" else math.pi / lens.height) ** 2 * torch.eye(2).double()
    precision = torch.linalg.inv(plane @ covariances @ plane.mT / depth[:, None, None] ** 2 + blur)
    return torch.where(ahead, torch.einsum("nhwi,nij,nhwj->nhw", offsets, precision, offsets), 1e9), depth


def render(rows, camera, near, background=(0, 0, 0)):
    """Five planes: RGB, Σ weight · depth, and alpha."""
    rotation, translation = torch.tensor(camera.rotation), torch.tensor(camera.translation)
    points = rows[:, :3] @ rotation.T + translation
    seen = (points[:, 2] if camera.lens.model == "pinhole" else points.norm(dim=1)) > near
    rows, points = rows[seen], points[seen]
    covariances, _ = _quat_scale_to_covar_preci(rows[:, 6:10], rows[:, 3:6].exp(), compute_preci=False)
    distances, depth = squared_distances(points, rotation @ covariances @ rotation.T, camera.lens)
    coefficients = rows[:, 11:].unflatten(1, (-1, 3))
    colours = _spherical_harmonics(math.isqrt(coefficients.shape[1]) - 1, points @ rotation, coefficients) + 0.5
    values = torch.cat([colours.clamp(min=0), depth[:, None], torch.ones_like(depth)[:, None]], 1)

    image = torch.zeros(5, camera.lens.height, camera.lens.width).double()
    light = torch.ones_like(image[0])
    for n in depth.argsort(stable=True):
        alpha = (rows[n, 10].sigmoid() * (-0.5 * distances[n]).exp()).clamp(max=0.999)
        alpha = alpha * ((alpha >= 1 / 255) & (light > 1e-4))
        image = image + values[n, :, None, None] * alpha * light
        light = light * (1 - alpha)
    return image + light * torch.tensor([*background, 0, 0]).double()[:, None, None]
