"""The depth loss, for captures that have depth maps: mean(|rendered − measured| / measured) where it is known.

The paper does not define its own. A relative error does not depend on the capture's units, and
trusts a sensor less the further it looks.
"""

from jaxtyping import Float
from torch import Tensor

from splatcore.render.picture import Picture


def depth_loss(picture: Picture, measured: Float[Tensor, "height width"], weights: Tensor) -> Float[Tensor, ""]:
    weighted, alpha = picture.geometry
    known = measured > 0
    return ((weighted / measured.where(known, 1) - alpha).abs() * weights * known).mean()
