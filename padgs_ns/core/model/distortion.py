"""The distortion map, Ω = 1 − cos²(latitude): 0 at a panorama's equator and 1 at its poles.

Latitude is measured from one up vector, taken from the training cameras, and not from the viewing
camera's own axis. For level panoramas that is the paper's Ω, and a pinhole camera that looks
around does not change what it sees. `--effort paper` gives each panorama its own axis instead.
"""

from jaxtyping import Float
from torch import Tensor


def distortion(directions: Float[Tensor, "... 3"], up: Float[Tensor, "3"]) -> Float[Tensor, "..."]:
    """Ω along unit directions."""
    return (directions @ up).square()
