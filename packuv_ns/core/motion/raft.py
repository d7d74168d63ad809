"""Flow from torchvision's RAFT."""

import pickle
from threading import Lock

import numpy as np
import torch
from jaxtyping import Float
from torch.nn.functional import pad
from torchvision.models.optical_flow import RAFT, Raft_Large_Weights, raft_large, raft_small

from splatcore.cameras.photo import Image
from splatcore.errors import InputError

SIDE_MULTIPLE, MIN_SIDE = 8, 128  # pixels; what RAFT's correlation pyramid needs
_BUSY = Lock()  # The model keeps each call's correlations on itself.


def load_raft(weights: str | None) -> RAFT:
    """Load a state dict of `raft_large` or `raft_small`, or else torchvision's own weights, which it downloads once."""
    try:
        if weights is None:
            return raft_large(weights=Raft_Large_Weights.DEFAULT).eval()
        state = torch.load(weights, "cpu", weights_only=True)
        model = raft_large() if any(name.startswith("mask_predictor.") for name in state) else raft_small()
        model.load_state_dict(state)
        return model.eval()
    except OSError as error:
        if weights is None:
            raise InputError(
                f"RAFT's weights cannot be downloaded ({error}): name a file with --raft-weights."
            ) from None
        raise InputError(f"{weights} cannot be read: {error.strerror}.") from None
    except pickle.UnpicklingError, EOFError, RuntimeError, TypeError, AttributeError, LookupError:
        raise InputError(f"{weights} is not a state dict of torchvision's raft_large or raft_small.") from None


@torch.no_grad()
def raft_flow(model: RAFT, before: Image, after: Image) -> Float[np.ndarray, "height width 2"]:
    height, width, _ = before.shape
    device = next(model.parameters()).device
    pair = torch.stack([torch.from_numpy(picture) for picture in (before, after)]).to(device).permute(0, 3, 1, 2)
    right, bottom = (max(-side % SIDE_MULTIPLE, MIN_SIDE - side) for side in (width, height))
    first, second = pad(pair / 127.5 - 1, (0, right, 0, bottom), "replicate").split(1)
    with _BUSY:
        return model(first, second)[-1][0, :, :height, :width].permute(1, 2, 0).contiguous().cpu().numpy()
