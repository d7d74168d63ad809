import math

import numpy as np
import pytest
import torch
from gsplat.cuda._torch_impl import _fully_fused_projection, _quat_scale_to_covar_preci, _spherical_harmonics
from scipy.spatial.transform import Rotation

from splatcore.cameras.camera import Camera
from splatcore.cameras.lens import Lens
from splatcore.kernels.constants import COLOUR, DEPTH, FAINT, U, V
from splatcore.render.gaussians import BASE_COLOUR, LOG_SCALES, LOGIT, MEANS, QUATS, SH, VIEW_COLOUR, Gaussians
from splatcore.render.projection import project
from splatcore.render.rasterizer import SplatStats, gather, rasterize, render
from tests.support import oracle
from tests.support.scenes import FISHEYE, HEMISPHERE, NEAR, PANORAMA, PINHOLE, at_origin, one_row, posed, random_rows

BACKGROUND = (0.2, 0.5, 0.9)
both_lenses = pytest.mark.parametrize("lens", [PINHOLE, PANORAMA], ids=lambda lens: lens.model)


def planes(rows, camera, device):
    picture = render(Gaussians(rows.to(device)), camera, NEAR, BACKGROUND)
    return torch.cat([picture.rgb, picture.geometry]).cpu()


def assert_matches_oracle(rows, camera, device):
    ours, theirs = rows.clone().requires_grad_(), rows.double().requires_grad_()
    image, expected = planes(ours, camera, device), oracle.render(theirs, camera, NEAR, BACKGROUND)
    # Rounding may put a rare pixel on the other side of the 1/255 cut-off.
    error = ((image - expected).abs() / (1 + expected.abs())).amax(0)
    on_cutoff = error > 1e-4
    assert on_cutoff.sum() <= 2 and error.max() < 0.02
    probe = torch.randn(image.shape, generator=torch.Generator().manual_seed(0)) * ~on_cutoff
    image.backward(probe)
    if not expected.requires_grad:
        assert not ours.grad.any()
        return
    expected.backward(probe.double())
    scale = theirs.grad.abs().amax(1, keepdim=True)
    assert ((ours.grad - theirs.grad).abs() <= 2e-3 * scale + 2e-4).all()


@both_lenses
@pytest.mark.parametrize("sh_degree", [0, 1, 2, 3])
def test_image_and_gradients_match_the_oracle(lens, sh_degree, device):
    assert_matches_oracle(random_rows(150, sh_degree, sh_degree), posed(lens, sh_degree), device)


@pytest.mark.parametrize("lens", [FISHEYE, HEMISPHERE], ids=lambda lens: lens.model)
def test_lenses_that_are_only_rendered_match_the_oracle(lens, device):
    on_axes = [one_row(mean, (0.3, 0.2, 0.1), logit=0) for mean in np.vstack([np.eye(3), -np.eye(3)]) * 0.9]
    rows, camera = torch.cat([random_rows(100, 0), *on_axes]), at_origin(lens)
    rows[-6:, :3] *= torch.linspace(1, 1.1, 6)[:, None]  # No ties in depth.
    error = (planes(rows, camera, device) - oracle.render(rows.double(), camera, NEAR, BACKGROUND)).abs().amax(0)
    assert (error > 1e-3).sum() <= 2 and error.max() < 0.02
    rays = oracle.pixel_rays(lens)
    ahead = rays[..., 2] > -0.99
    torch.testing.assert_close(camera.project(2 * rays)[0][ahead].float(), lens.pixel_centres()[ahead])


def test_a_stereo_panorama_matches_rays_that_start_on_a_circle(device):
    """Against each ray's exact response to Gaussians from the equator to 72°, one of them across the seam."""
    eye, lens, angles = -0.05, Lens.panorama(160, 80), [(3.1, 0), (0.5, 0.8), (-1.5, -1.25)]
    means = [(math.cos(lat) * math.sin(lon), math.sin(lat), math.cos(lat) * math.cos(lon)) for lon, lat in angles]
    rows = torch.cat([one_row(mean, (0.1, 0.08, 0.12), (1, 0.2, 0.5, 0.1)) for mean in means])
    rays = oracle.pixel_rays(lens).float()
    origins = eye * torch.nn.functional.normalize(rays[..., [2, 1, 0]] * torch.tensor([1, 0, -1]), dim=-1)
    whiten = torch.linalg.inv(Gaussians(rows).axes())[:, None]
    offsets, along = (rows[:, None, None, :3] - origins) @ whiten, torch.nn.functional.normalize(rays @ whiten, dim=-1)
    closest = offsets.square().sum(-1) - (offsets * along).sum(-1).clamp(min=0).square()
    expected = (rows[0, LOGIT].sigmoid() * (-closest / 2).exp()).sum(0)
    drawn = planes(rows, Camera(lens, np.eye(3), np.zeros(3), eye), device)[4]
    assert (drawn - expected).abs().max() < 0.06


@both_lenses
@pytest.mark.parametrize("size", [(1, 1), (3, 17), (8, 8), (9, 5), (17, 9), (130, 7)])
def test_odd_image_sizes(lens, size, device):
    assert_matches_oracle(random_rows(60, 5), posed(lens.resized(*size), 5), device)


@both_lenses
def test_a_crowd_that_saturates_pixels(lens, device):
    rows = random_rows(400, 1, log_scale=-0.5)
    rows[:, 10] += 5
    assert planes(rows, posed(lens, 1), device)[4].median() > 0.9999
    assert_matches_oracle(rows, posed(lens, 1), device)


@both_lenses
@pytest.mark.parametrize(
    "row",
    [
        one_row((0.1, 0, 2), (1e3, 1e3, 1e3)),
        one_row((0.1, 0, 2), (0.5, 0.5, 1e-9), (0.9, 0.1, 0.3, 0.2)),
        one_row((0, 0, 2), (0.5, 1e-9, 0.5)),
        one_row((0.1, 0.2, 2), (30, 1e-6, 1e-6), (0.9, 0, 0, 0.4)),
        one_row((0.1, 0, 2), (1e-9, 1e-9, 1e-9)),
        one_row((0, 0, -2), (0.3, 0.3, 0.3)),
        one_row((0, 0, 0), (0.3, 0.3, 0.3)),
        one_row((0, 2, 0), (0.3, 0.2, 0.1)),
        one_row((0, 0, 2), (0.3, 0.3, 0.3), logit=30.0),
        one_row((0, 0, 2), (0.3, 0.3, 0.3), logit=-200.0),
    ],
    ids=["huge", "flat", "edge-on", "needle", "point", "behind", "at-the-camera", "pole", "opaque", "clear"],
)
def test_degenerate_splats(lens, row, device):
    assert_matches_oracle(row, at_origin(lens), device)


@both_lenses
def test_an_empty_scene_is_background(lens, device):
    rows = random_rows(0, 0).requires_grad_()
    image = planes(rows, at_origin(lens), device)
    assert torch.equal(image, torch.tensor([*BACKGROUND, 0, 0])[:, None, None].expand_as(image))
    image.sum().backward()
    assert rows.grad.shape == rows.shape


@both_lenses
def test_non_finite_rows_leave_the_others_alone(lens, device):
    rows = random_rows(40, 2)
    broken = random_rows(6, 3)
    broken[:3, 0], broken[3:, 2] = math.nan, math.inf
    assert torch.equal(planes(torch.cat([broken, rows]), posed(lens, 2), device), planes(rows, posed(lens, 2), device))


@both_lenses
def test_finite_differences(lens, device):
    """Splats wide enough that the cut-off, where the image jumps, lies outside the probed pixels."""
    rows = random_rows(4, 7, sh_degree=3)
    rows[:, :3] = torch.tensor([[0.2, 0, 2], [-0.2, 0.1, 2.5], [0, -0.2, 3], [0.1, 0.2, 3.5]])
    rows[:, 3:6] = torch.tensor([0.0, 0.4, -0.3])
    rows[:, 10], rows[:, 11:14] = 0.0, 2.0
    camera = at_origin(lens)
    rays = oracle.pixel_rays(lens)
    probe = (rays[..., 2] / rays.norm(dim=-1) > 0.93) * (1 + rays[..., 0] + 2 * rays[..., 1])

    def loss(rows):
        return (planes(rows, camera, device).double() * probe).sum()

    (gradient,) = torch.autograd.grad(loss(rows.requires_grad_()), rows)
    generator = torch.Generator().manual_seed(0)
    for columns in (MEANS, LOG_SCALES, QUATS, slice(LOGIT, SH), BASE_COLOUR, VIEW_COLOUR):
        step = torch.zeros_like(rows)
        step[:, columns] = 5e-3 * torch.randn(step[:, columns].shape, generator=generator)
        with torch.no_grad():
            numeric = float(loss(rows + step) - loss(rows - step)) / 2
        assert float((gradient * step).sum()) == pytest.approx(numeric, rel=5e-3) and abs(numeric) > 1e-3


def test_projection_and_colour_agree_with_gsplat(device):
    gaussians, camera = Gaussians(random_rows(500, 4, sh_degree=3)), posed(PINHOLE, 4)
    lens, view = camera.lens, torch.eye(4)
    view[:3] = torch.tensor(np.column_stack([camera.rotation, camera.translation]))
    intrinsics = torch.tensor([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]])
    covariances, _ = _quat_scale_to_covar_preci(gaussians.quats, gaussians.log_scales.exp(), compute_preci=False)
    radii, centres, depths, conics, _ = _fully_fused_projection(
        gaussians.means, covariances, view[None], intrinsics[None], lens.width, lens.height, near_plane=NEAR
    )
    seen = radii[0] > 0
    assert seen.sum() > 50
    footprints = project(Gaussians(gaussians.rows.to(device)), camera, NEAR).footprints.cpu()[seen].double()
    whitening = torch.stack([footprints[:, U : U + 3], footprints[:, V : V + 3]], 1) @ intrinsics.double().inverse()
    conic = (whitening[..., :2].mT @ whitening[..., :2]).flatten(1)[:, [0, 1, 3]]
    centre = -torch.linalg.solve(whitening[..., :2], whitening[..., 2])
    colours = _spherical_harmonics(3, gaussians.means - torch.tensor(camera.centre).float(), gaussians.sh)
    torch.testing.assert_close(conic.float(), conics[0, seen], rtol=2e-3, atol=1e-6)
    torch.testing.assert_close(centre.float(), centres[0, seen], rtol=1e-4, atol=1e-3)
    torch.testing.assert_close(footprints[:, DEPTH].float(), depths[0, seen])
    torch.testing.assert_close(footprints[:, COLOUR : COLOUR + 3].float(), (colours[seen] + 0.5).clamp(min=0))


@pytest.mark.parametrize("shift", [1, 13, 37, 60])
def test_turning_a_panorama_only_shifts_it(shift, device):
    rows, camera = random_rows(300, 8, sh_degree=2), posed(PANORAMA, 8)
    turn = Rotation.from_rotvec([0, math.tau * shift / PANORAMA.width, 0]).as_matrix()
    turned = planes(rows, Camera(PANORAMA, turn @ camera.rotation, turn @ camera.translation), device)
    error = (turned - planes(rows, camera, device).roll(shift, -1)).abs().amax(0)
    assert (error > 2e-4).sum() <= 2 and error.max() < 0.02


@pytest.mark.parametrize("mean", [(0, 0, -2), (0, 2, 0), (0, -2, 0), (0.05, 2, -0.05), (0, 1.9, -0.6)])
def test_splats_on_the_seam_and_the_poles_are_whole(mean, device):
    lens = Lens.panorama(96, 48)
    area = torch.sin((torch.arange(48) + 0.5) * math.pi / 48)[:, None] * (math.pi / 48) ** 2
    variance = (0.2 / np.linalg.norm(mean)) ** 2 + 0.3 * (math.pi / 48) ** 2
    alpha = render(Gaussians(one_row(mean, (0.2, 0.2, 0.2), logit=0.0).to(device)), at_origin(lens), NEAR).alpha.cpu()
    # The last factor is how much the tangent plane shrinks onto the sphere.
    assert float((alpha * area).sum()) == pytest.approx(0.5 * math.tau * variance * (1 - 3 * variance), rel=0.02)


def test_a_splat_near_a_pole_takes_few_tiles(device):
    row = one_row((0, math.sin(1.4), math.cos(1.4)), (0.005, 0.005, 0.005))
    _, columns, _, rows = project(Gaussians(row.to(device)), at_origin(Lens.panorama(1024, 512)), NEAR).tiles[0]
    assert 0 < columns <= 6 and 0 < rows <= 2


@both_lenses
def test_a_region_draws_its_tiles_only(lens, device):
    splats = project(Gaussians(random_rows(200, 9).to(device)), posed(lens, 9), NEAR)
    region = np.random.default_rng(0).random((-(-lens.height // 8), -(-lens.width // 8))) < 0.5
    inside = torch.tensor(region.repeat(8, 0).repeat(8, 1)[: lens.height, : lens.width])
    whole = rasterize(splats, lens).rgb.cpu()
    assert torch.equal(rasterize(splats, lens, region=torch.tensor(region).to(device)).rgb.cpu(), whole * inside)


@both_lenses
def test_passing_over_faint_splats_keeps_the_picture_and_nearly_the_gradient(lens):
    rows, camera = random_rows(400, 1, log_scale=-0.5), posed(lens, 1)
    probe, found = torch.randn(3, lens.height, lens.width, generator=torch.Generator().manual_seed(0)), []
    for faint in (0, FAINT):
        splats = project(Gaussians(rows.requires_grad_()), camera, NEAR)
        rgb = rasterize(splats, lens, faint=faint).rgb
        found.append((rgb, *torch.autograd.grad(rgb, [rows, splats.footprints], probe)))
    (exact, slope, stats), (quick, rough, rough_usage) = found
    assert torch.equal(exact, quick) and (rough - slope).norm() < 0.05 * slope.norm()
    lost = SplatStats.of(stats).seen & ~SplatStats.of(rough_usage).seen
    assert lost.any() and SplatStats.of(stats).coverage[lost].max() < FAINT * lens.width * lens.height


@both_lenses
def test_gather_is_the_transpose_of_rendering(lens, device):
    splats = project(Gaussians(random_rows(200, 9).to(device)), posed(lens, 9), NEAR)
    image = torch.rand(3, lens.height, lens.width, generator=torch.Generator().manual_seed(0)).to(device)
    stats, picture = gather(splats, lens, image), rasterize(splats, lens)
    colours = splats.footprints[:, COLOUR : COLOUR + 3]
    assert float((stats.colour * colours).sum()) == pytest.approx(float((picture.rgb * image).sum()), rel=1e-4)
    assert float(stats.coverage.sum()) == pytest.approx(float(picture.alpha.sum()), rel=1e-4)
