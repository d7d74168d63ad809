"""Adam for the decoder's MLPs. `torch.optim.Adam` takes the same steps, but first imports PyTorch's compiler."""

from typing import Any

import torch
from torch.optim.adam import adam

from padgs_ns.core.model.decoder import Decoder

HEADS = ("opacity", "colour", "covariance")
SETTINGS: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-15, "weight_decay": 0.0}
SETTINGS |= {"amsgrad": False, "maximize": False}


class DecoderAdam:
    def __init__(self, decoder: Decoder) -> None:
        self._weights = {name: list(getattr(decoder, name).parameters()) for name in HEADS}
        self._moments = {
            weight: {
                "step": weight.new_zeros(()),
                **{key: torch.zeros_like(weight) for key in ("exp_avg", "exp_avg_sq")},
            }
            for weights in self._weights.values()
            for weight in weights
        }

    @torch.no_grad()
    def step(self, rates: dict[str, float]) -> None:
        """Uses up the gradients. Each head has its own learning rate."""
        for name, weights in self._weights.items():
            steps, first, second = (
                [self._moments[w][key] for w in weights] for key in ("step", "exp_avg", "exp_avg_sq")
            )
            gradients = [weight.grad for weight in weights]
            adam(weights, gradients, first, second, [], steps, fused=True, lr=rates[name], **SETTINGS)
            for weight in weights:
                weight.grad = None

    def state(self) -> dict[str, Any]:
        """Laid out as an optimizer's `state_dict`."""
        return {"state": dict(enumerate(self._moments.values()))}

    def restore(self, saved: dict[str, Any]) -> None:
        moments = list(self._moments.values())
        for index, values in saved["state"].items():
            for key, value in values.items():
                moments[index][key].copy_(value)
