"""A fitted scene as a tour: the places that it was shot from, which of them see each other, and a plan."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from splatcore.cameras.camera import Camera
from splatcore.cameras.lens import Lens
from splatcore.init.neighbours import nearest_points
from splatcore.io.sog import sog_bytes
from splatcore.publish import manifest
from splatcore.publish.site import POSTER, Site, as_text, jpeg_bytes, site_of
from splatcore.render.gaussians import Gaussians
from splatcore.render.picture import Picture
from splatcore.render.rasterizer import render
from splatcore.render.rigid import in_axes
from splatcore.render.sightings import Sightings

SPLATS, PLAN = "scene.sog", "plan.jpg"
FOV = 65  # degrees
SURVEY = Lens.panorama(64, 32)  # for the depths around a place
NEIGHBOURS = 40
EYES = 1.6 / 3  # of the player's unit of distance: the cameras are taken to be at a person's height
PLAN_PIXELS, PLAN_FOV = 512, 2  # From so far above that it is as good as a parallel projection.
PLAN_GRAIN = 0.015  # of its side: the largest σ. Wider Gaussians were fitted from the side, and smear it.
PAPER = (0.45, 0.45, 0.45)
PLAN_REACH = 3  # heights of the camera that a plan shows beyond the places, at most


@dataclass(frozen=True)
class Tour:
    gaussians: Gaussians
    """What is to be shown, in the capture's world."""
    whole: Gaussians
    """The scene before any crop, whose walls and floor hold."""
    cameras: Mapping[str, Camera]
    axes: Float[np.ndarray, "3 3"]
    """Rows: right, ahead and up."""
    near: float

    def site(self, title: str, url: str = "") -> Site:
        height, (plan, above) = self._height, self._plan()
        places = [
            manifest.Place(as_text(name), camera.centre.tolist(), self._in_sight(index))
            for index, (name, camera) in enumerate(self.cameras.items())
        ]
        tour = manifest.Tour(SPLATS, self._centres.mean(0).tolist(), places, height, plan)
        world = self.axes.tolist(), height / EYES, self.near
        described = manifest.Manifest(manifest.VERSION, title, POSTER, *world, self._start(), tour=tour)
        content = {SPLATS: cache(self._splats), PLAN: cache(lambda: jpeg_bytes(self._from_above(above, plan.side)))}
        return site_of(described, lambda: self.gaussians, content, url)

    def _splats(self) -> bytes:
        """SOG's positions are finest within a unit of the origin, so that is moved to the middle of the places."""
        middle, sightings = self._centres.mean(0), Sightings.of(self.gaussians, [*self.cameras.values()], self.near)
        sightings = replace(sightings, centres=sightings.centres - torch.tensor(middle).float())
        return sog_bytes(in_axes(self.gaussians, np.eye(3), middle), sightings)

    @cached_property
    def _centres(self) -> Float[np.ndarray, "places 3"]:
        return np.array([camera.centre for camera in self.cameras.values()])

    @cached_property
    def _surveys(self) -> list[tuple[Camera, Float[Tensor, "height width"]]]:
        """A level panorama at each place, and its depths, which are infinite where it sees nothing."""
        right, ahead, up = self.axes
        rotation, shapes = np.array([right, -up, ahead]), self.whole.matte()
        cameras = [Camera(SURVEY, rotation, -rotation @ centre) for centre in self._centres]
        pictures = (render(shapes, camera, self.near) for camera in cameras)
        return [
            (camera, torch.where(seen.alpha > 0.5, seen.depth, torch.inf))
            for camera, seen in zip(cameras, pictures, strict=True)
        ]

    @cached_property
    def _height(self) -> float:
        """How far the cameras are above the floor, from the band that lies 35° to 65° below the horizon."""
        down = SURVEY.rays(SURVEY.pixel_centres())[..., 1]
        band = (down > 0.57) & (down < 0.91)
        drops = torch.cat([(depth * down)[band] for _, depth in self._surveys])
        return float(drops[drops.isfinite()].median()) if drops.isfinite().any() else 100 * self.near

    def _in_sight(self, index: int) -> list[int]:
        camera, depth = self._surveys[index]
        pixels, distances = camera.project(torch.tensor(self._centres).float())
        columns, rows = pixels.long().clamp(min=0).minimum(torch.tensor([SURVEY.width, SURVEY.height]) - 1).T
        clear = (distances < depth[rows, columns]).tolist()
        return [other for other in distances.argsort().tolist() if other != index and clear[other]][:NEIGHBOURS]

    def _start(self) -> manifest.Viewpoint:
        """At the place nearest to the middle, looking level and where there is most room, or at what was cropped."""
        index = int(np.linalg.norm(self._centres - self._centres.mean(0), axis=1).argmin())
        (camera, depth), half = self._surveys[index], SURVEY.height // 2
        if len(self.gaussians) < len(self.whole):
            return manifest.Viewpoint(camera.centre.tolist(), self.gaussians.means.median(0).values.tolist(), FOV)
        room = depth[half - 2 : half + 2].clamp(max=10 * self._height).log().mean(0)
        column = int(torch.stack([room.roll(by) for by in range(-6, 7)]).sum(0).argmax())
        target = camera.unproject(torch.tensor([column + 0.5, half]), torch.tensor(self._height / EYES))
        return manifest.Viewpoint(camera.centre.tolist(), target.tolist(), FOV)

    def _plan(self) -> tuple[manifest.Plan, Camera]:
        """Return a square that holds the places and the walls around them, and a camera that sees just that."""
        height, middle = self._height, SURVEY.height // 2
        horizon = SURVEY.pixel_centres()[middle]
        walls = [
            camera.unproject(horizon, depth[middle].clamp(max=PLAN_REACH * height)) for camera, depth in self._surveys
        ]
        places = self._centres @ self.axes.T
        bounds = np.vstack([places, np.quantile(torch.cat(walls).numpy() @ self.axes.T, [0.01, 0.99], 0)])
        side = 1.1 * float(np.ptp(bounds[:, :2], axis=0).max())
        centre = np.append((bounds.min(0) + bounds.max(0))[:2] / 2, np.median(places[:, 2]) - height) @ self.axes
        eye = centre + side / 2 / np.tan(np.radians(PLAN_FOV / 2)) * self.axes[2]
        above = manifest.Viewpoint(eye.tolist(), centre.tolist(), PLAN_FOV).camera(
            self.axes[1], PLAN_PIXELS, PLAN_PIXELS
        )
        return manifest.Plan(PLAN, centre.tolist(), side), above

    def _from_above(self, camera: Camera, side: float) -> Picture:
        """Draw what is lower than the nearest place, so that no ceiling hides the floor."""
        means, centres = self.gaussians.means, torch.tensor(self._centres).float()
        rise = (means - centres[nearest_points(centres, means, 1)[:, 0]]) @ torch.tensor(self.axes[2]).float()
        low = self.gaussians[rise < 0]
        low = low.painted(low.colours)
        low.log_scales.clamp_(max=np.log(PLAN_GRAIN * side))
        return render(low, camera, self.near, PAPER)
