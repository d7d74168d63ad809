"""A rendered picture, and its conversion to 8 bits."""

from dataclasses import dataclass

from jaxtyping import Float, UInt8
from torch import Tensor

from splatcore.cameras.photo import Image


@dataclass(frozen=True)
class Picture:
    """What the rasterizer draws. Its tensors carry gradients back to the Gaussians."""

    rgb: Float[Tensor, "3 height width"]
    geometry: Float[Tensor, "2 height width"]
    """Σ w · depth and Σ w, over the splats at each pixel, where w is a splat's blending weight."""

    @property
    def alpha(self) -> Float[Tensor, "height width"]:
        return self.geometry[1]

    @property
    def depth(self) -> Float[Tensor, "height width"]:
        """The mean depth of what is drawn (z for a pinhole, distance for a panorama), or 0 where nothing is."""
        return self.geometry[0] / self.alpha.clamp(min=1e-10)

    def pixels(self) -> Image:
        """Return the colours as an 8-bit array, as image libraries take them."""
        return to_bytes(self.rgb.permute(1, 2, 0))


def rounded(colours: Float[Tensor, "..."]) -> UInt8[Tensor, "..."]:
    """Return round(255 · colours), clamped to 8 bits, on the same device."""
    return (colours.detach().clamp(0, 1) * 255).round().byte().contiguous()


def to_bytes(colours: Float[Tensor, "height width 3"]) -> Image:
    """Return the `rounded` colours as an array."""
    return rounded(colours).cpu().numpy()
