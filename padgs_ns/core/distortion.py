"""The distortion map, Ω = 1 − cos²(latitude): 0 at a panorama's equator and 1 at its poles.

Latitude is measured from one up vector, taken from the training cameras, and not from the viewing
camera's own axis. For level panoramas that is the paper's Ω, and a pinhole camera that looks
around does not change what it sees.
"""

from jaxtyping import Float
from torch import Tensor


def distortion(directions: Float[Tensor, "n 3"]) -> Float[Tensor, "n"]:
    """Ω along unit directions whose last component points up."""
    return directions[:, 2].square()
