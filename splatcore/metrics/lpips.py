"""LPIPS with VGG, as 3DGS and the papers after it score it: inputs from 0 to 1, not rescaled."""

import math
from functools import cache
from importlib.resources import files
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors import SafetensorError
from safetensors.torch import load_file
from torchmetrics.functional.image.lpips import _NoTrainLpips

from splatcore.cameras.photo import Image, Mask
from splatcore.errors import InputError

REPOSITORY, FILE = "timm/vgg16.tv_in1k", "model.safetensors"  # torchvision's weights


@cache
def network(weights: Path | None) -> torch.nn.Module:
    """Build the LPIPS network. `weights` is a local copy of FILE, which is otherwise downloaded once."""
    model = _NoTrainLpips(net="vgg", pretrained=False, pnet_rand=True, spatial=True)
    # LPIPS's own weights come with torchmetrics, in a format so old that PyTorch reads it only from a trusted source.
    with files("torchmetrics").joinpath("functional/image/lpips_models/vgg.pth").open("rb") as file:
        model.load_state_dict(torch.load(file, "cpu", weights_only=False), strict=False)
    try:
        given = load_file(weights or hf_hub_download(REPOSITORY, FILE))
        model.net.load_state_dict(
            {name: given[f"features.{name.partition('.')[2]}"] for name in model.net.state_dict()}
        )
    except OSError, SafetensorError, KeyError, RuntimeError:
        source = weights or f"{REPOSITORY} on Hugging Face"
        raise InputError(f"VGG16's weights cannot be read from {source}. --lpips-weights names its {FILE}.") from None
    return model


@torch.no_grad()
def distance(model: torch.nn.Module, render: Image, truth: Image, mask: Mask) -> float:
    """The mean of the distance map over the mask. What the mask hides is black in both pictures."""
    if not mask.any():
        return math.nan
    device = next(model.parameters()).device
    pair = torch.tensor(np.stack([render, truth]) * mask[..., None], device=device).permute(0, 3, 1, 2) / 255
    return float(model(pair[:1], pair[1:])[0, 0].cpu().numpy()[mask].mean())
