"""Compile every Triton kernel as real calls specialize it, with no GPU: `python -m tests.support.compile_triton 90`.

Prints the name of each kernel for which machine code was made.
"""

import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import torch
from triton.backends.compiler import GPUTarget
from triton.runtime import JITFunction, driver

from packuv_ns.core.fit.scene.regularizers import regularizers
from packuv_ns.core.plan import VideoWeights
from packuv_ns.core.uv.low_precision import Quantizer
from packuv_ns.core.uv.rounding import rounded
from padgs_ns.core.fit.regularizers import add_regularizer_gradients
from padgs_ns.core.model.anchors import FEATURES, new_anchors
from padgs_ns.core.model.decoder import Decoder
from padgs_ns.core.plan import PanoramaWeights
from splatcore.init.stereo import pixel_under
from splatcore.kernels import devices
from splatcore.render.gaussians import Gaussians
from splatcore.render.projection import Splats, project
from splatcore.render.rasterizer import rasterize
from splatcore.render.subsampling import Subsampling
from splatcore.train.loss import photometric_loss
from splatcore.train.table import RowTable
from tests.support.scenes import FISHEYE, HEMISPHERE, NEAR, PANORAMA, PINHOLE, posed, random_rows


def call_every_kernel():
    """The kernels are not launched, so results are meaningless; only the calls matter."""
    for lens in (PINHOLE, PANORAMA):
        for degree in (0, 3):
            rows = random_rows(20, 0, degree).requires_grad_()
            footprints = project(Gaussians(rows), posed(lens, 0), NEAR).footprints
            footprints.sum().backward()
            RowTable.of(rows).adam_step(rows.grad, torch.ones(rows.shape[1]), torch.ones(20, dtype=torch.bool))
        for region in (None, torch.ones(5, 10, dtype=torch.bool)):
            picture = rasterize(Splats(footprints.detach().requires_grad_(), torch.ones(20, 4)), lens, region=region)
            size = picture.rgb.shape[1:]
            loss = photometric_loss(picture.rgb, torch.ones(*size, 3).byte(), torch.ones(size), lens.panoramic)
            (loss if region is None else loss + picture.depth.sum()).backward()
        Subsampling(lens, 2).splats(Splats(footprints, torch.ones(20, 4)))
        posed(lens, 0).project(torch.ones(20, 3))
    stereo = replace(posed(PANORAMA, 0), eye=0.1)
    for camera in (posed(FISHEYE, 0), posed(HEMISPHERE, 0), stereo):
        rasterize(Splats(project(Gaussians(rows[:, :14]), camera, NEAR).footprints, torch.ones(20, 4)), camera.lens)
    rasterize(Splats(footprints, torch.ones(20, 4)), PANORAMA.resized(4096, 1024))  # Too many tiles for 16-bit keys.

    quantizer = Quantizer.around([posed(PINHOLE, 0)], torch.ones(5, 3), 1.0, 0)
    quantizer.decode(quantizer.encode(random_rows(20, 0)))
    rounded(random_rows(20, 0), random_rows(20, 0), torch.ones(20, 3), [1.0] * 11)
    pixel_under(posed(PINHOLE, 0), torch.ones(20, 3))
    regularizers(random_rows(20, 0).requires_grad_(), 1.0, torch.ones(20, 4), PINHOLE, VideoWeights()).backward()
    add_regularizer_gradients(
        torch.zeros(20, 14),
        Gaussians(random_rows(20, 0)),
        posed(PANORAMA, 0),
        torch.ones(20).bool(),
        1,
        PanoramaWeights(),
    )
    anchors = new_anchors(torch.ones(5, 3), torch.ones(5), torch.ones(5, FEATURES))
    Decoder(0.9, np.eye(3), 1.0)(anchors["position"], anchors.values, np.zeros(3)).gaussians.rows.sum().backward()


def main(capability):
    target, run = GPUTarget("cuda", capability, 32), JITFunction.run
    driver.set_active(
        SimpleNamespace(get_current_target=lambda: target, get_current_device=lambda: 0, get_current_stream=lambda _: 0)
    )

    def compile_only(kernel, *arguments, **options):
        compiled = run(kernel, *arguments, **options | {"warmup": True})
        assert compiled.asm["cubin"] and f".target sm_{capability}" in compiled.asm["ptx"]
        print(kernel.__name__)

    JITFunction.run = compile_only
    devices.best_backend = lambda device_type: "triton"
    call_every_kernel()


if __name__ == "__main__":
    main(int(sys.argv[1]))
