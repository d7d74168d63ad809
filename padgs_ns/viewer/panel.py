"""PaD-GS's tab in nerfstudio's viewer."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
import torch
from jaxtyping import Float
from nerfstudio.cameras.cameras import Cameras
from nerfstudio.viewer.viewer import VISER_NERFSTUDIO_SCALE_RATIO
from torch import Tensor
from viser import GuiApi, GuiEvent

from padgs_ns.core.init.tripod import without_tripod
from padgs_ns.core.model.anchors import OFFSETS
from padgs_ns.core.model.distortion import distortion
from padgs_ns.core.scores import BANDS, scores
from splatcore.cameras.camera import Camera
from splatcore.cameras.lens import Lens
from splatcore.cameras.photo import Image
from splatcore.ns.panel import Outputs, Panel
from splatcore.render.gaussians import Gaussians
from splatcore.viewer.board import Board
from splatcore.viewer.charts import bars, coloured

PREVIEW = Lens.panorama(1024, 512)
SCORED_PIXELS = 1024 * 512
DECODER, BAKED = "decoder", "baked"
STEPS_APART = 50  # between redrawings, while training
ORBIT = 0.3  # How far ahead, in the viewer's units, the camera pivots after a jump.


class PaDGSPanel(Panel):
    title = "PaD-GS"

    def build(self, gui: GuiApi, board: Board) -> None:
        scene, self._views = self.model.scene, {view.name: view for view in self.record.recorded}
        decoded = scene.scaffold is not None
        first = BAKED if self.model.config.baked or not decoded else DECODER
        self._source = gui.add_dropdown("Draw", (DECODER, BAKED), first, disabled=not decoded)
        hint = "The share of opacity removed at the poles. It changes the view alone, not the fit."
        self._tau = gui.add_slider("τ", 0.0, 1.0, 0.05, float(self.model.config.tau), disabled=not decoded, hint=hint)
        for choice in (self._source, self._tau):
            choice.on_update(self.rerender)
        board.caption(self._key, self._counts)
        held_out = self.record.views("test") or self.record.recorded
        self._place = gui.add_dropdown("Position", tuple(self._views), held_out[0].name)
        self._place.on_update(self._jump)
        gui.add_button("Jump there").on_click(self._jump)
        with gui.add_folder("Panorama from here"):
            board.picture("Panorama", self._here_key, self._panorama)
            board.picture("With distortion", self._here_key, self._overlay)
        with gui.add_folder("At the position"):
            board.picture("Error by latitude", lambda: (self._key(), self._place.value), self._errors)
            board.picture("Weight map", lambda: self._place.value, self._weights)
            board.picture("Distortion map", lambda: self._place.value, lambda: coloured(self._omega(self._at_place())))
        self._kept: tuple[Hashable, Image | None] = (None, None)

    def _key(self) -> Hashable:
        trainer = self.viewer.trainer
        return (
            self._source.value,
            self._tau.value,
            trainer and (self.viewer.step // STEPS_APART, trainer.training_state),
        )

    def _gaussians(self, camera: Camera) -> Gaussians:
        return self.model.seen_by(camera, self._source.value == BAKED, self._tau.value)

    def outputs(self, camera: Cameras) -> Outputs:
        model, ours = self.model, self.model.camera_of(camera)
        gaussians, scaffold = self._gaussians(ours), model.scene.scaffold

        def blended(shown: Gaussians, values: Float[Tensor, "n"]) -> Tensor:
            return model.draw(shown.painted(values[:, None]), camera)["rgb"][..., :1]

        def omega() -> Tensor:
            directions = torch.nn.functional.normalize(gaussians.means - gaussians.rows.new_tensor(ours.centre))
            return blended(gaussians, distortion(directions, directions.new_tensor(self._up(ours))))

        def removed() -> Tensor:
            before, after = (scaffold.decode(ours, tau).gaussians for tau in (0, self._tau.value))
            return blended(before, before.opacities - after.opacities)

        extras = {"distortion": omega} | ({"opacity removed": removed} if scaffold else {})
        return self.with_extras(model.draw(gaussians, camera), extras, "accumulation")

    def _up(self, camera: Camera) -> Float[np.ndarray, "3"]:
        scaffold = self.model.scene.scaffold
        own = scaffold.up_for(camera) if scaffold else None
        return self.model.world.axes[2] if own is None else own

    def _counts(self) -> str:
        scene = self.model.scene
        counts = [] if scene.scaffold is None else [f"{len(scene.scaffold.anchors):,} anchors of {OFFSETS} Gaussians"]
        kind = "baked Gaussians" if counts else "Gaussians"
        return "  \n".join([*counts, "Not baked yet" if scene.baked is None else f"{len(scene.baked):,} {kind}"])

    def _jump(self, event: GuiEvent[Any]) -> None:
        if event.client is not None:
            world, camera = self.model.world, self._views[self._place.value].camera
            position = VISER_NERFSTUDIO_SCALE_RATIO * world.points(torch.tensor(camera.centre)).numpy()
            if self.viewer.hide_images.visible:  # The camera's own picture would fill the view.
                self.viewer.set_camera_visibility(False)
                self.viewer.toggle_cameravis_button()
            with event.client.atomic():
                event.client.camera.position = position
                event.client.camera.look_at = position + ORBIT * world.axes @ camera.forward

    def _here(self) -> Camera:
        """A level panorama where the viewer's camera stands, facing as it does."""
        viewer, up = self.get_camera(8, 8), self.model.world.axes[2]
        camera = self._at_place() if viewer is None else self.model.camera_of(viewer)
        right = camera.rotation[0] - up * (camera.rotation[0] @ up)
        right /= max(np.linalg.norm(right), 1e-9)
        rotation = np.stack([right, -up, np.cross(up, right)])
        return replace(camera, lens=PREVIEW, rotation=rotation, translation=-rotation @ camera.centre)

    def _here_key(self) -> Hashable:
        return self._key(), self.viewer.last_move_time

    def _at_place(self) -> Camera:
        return replace(self._views[self._place.value].camera, blur=self.model.scene.blur)

    def _picture(self, camera: Camera) -> Image:
        with self.lock, torch.no_grad():
            return self.model.scene.render(camera, self._gaussians(camera)).pixels()

    def _panorama(self) -> Image:
        key, picture = self._kept
        if picture is None or key != self._here_key():
            self._kept = key, picture = self._here_key(), self._picture(self._here())
        return picture

    def _omega(self, camera: Camera) -> Float[np.ndarray, "height width"]:
        lens = camera.lens.resized(PREVIEW.width, round(PREVIEW.width * camera.lens.height / camera.lens.width))
        rays = torch.nn.functional.normalize(lens.rays(lens.pixel_centres()), dim=-1)
        return distortion(rays, rays.new_tensor(camera.rotation @ self._up(camera))).numpy()

    def _overlay(self) -> Image:
        return cv2.addWeighted(self._panorama(), 0.55, coloured(self._omega(self._here())), 0.45, 0)

    def _usable(self) -> tuple[Camera, Image | None, np.ndarray]:
        """The position's camera, its photo if the capture is there, and the pixels that count."""
        photos = self.photos(self._place.value, [0], SCORED_PIXELS)
        if photos is None:
            camera = self._at_place()
            return camera, None, np.ones((camera.lens.height, camera.lens.width), bool)
        photo = without_tripod(photos[0], self.model.scene.clear)
        mask = np.ones(photo.pixels.shape[:2], bool) if photo.mask is None else photo.mask
        return replace(photo.camera, blur=self.model.scene.blur), photo.pixels, mask

    def _weights(self) -> Image:
        camera, _, mask = self._usable()
        return coloured(camera.lens.area_weights().numpy() * mask)

    def _errors(self) -> Image | str:
        camera, truth, mask = self._usable()
        if truth is None or not camera.lens.panoramic:
            return "Error by latitude needs a panorama from the capture."
        found, labels = (
            scores(self._picture(camera), truth, mask, camera.lens),
            [f"{a}° to {b}°" for a, b in BANDS.values()],
        )
        kind = "training" if self._views[self._place.value].split == "train" else "held-out"
        return bars(f"PSNR of a {kind} view, dB", labels, [found[name] for name in BANDS])
