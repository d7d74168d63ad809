"""PlayCanvas's SOG files, version 2: a ZIP of lossless WebP pictures with a pixel for each Gaussian."""

import io
import json
import math
import zipfile
from typing import Any

import numpy as np
import torch
from jaxtyping import Float, Int, UInt8
from PIL import Image

from splatcore.io.palette import with_palette
from splatcore.process.threads import in_parallel
from splatcore.render.gaussians import Gaussians
from splatcore.render.sh import SH_0
from splatcore.render.sightings import Sightings

LEVELS = 256
PALETTE_ACROSS = 64  # entries in a row of the palette's picture
FIRST_MODE = 252  # the alpha that says that a quaternion's w was left out
SPAN = 12  # of log scale; thinner axes look no different for being clamped
# No codebook is finer than these: more levels would cost bytes, and not show.
LOG_SCALE_STEP, BASE_STEP, REST_STEP = 0.06, 1 / 200 / SH_0, 0.02
EFFORT = {"method": 1, "quality": 30}

Pixels = UInt8[np.ndarray, "n channels"]


def sog_bytes(gaussians: Gaussians, sightings: Sightings | None = None) -> bytes:
    """Return a SOG file. With `sightings`, its palette serves best what those cameras see."""
    gaussians = Gaussians(gaussians.rows.detach().cpu())
    means = gaussians.means.double().numpy()
    logs = np.sign(means) * np.log1p(np.abs(means))
    low, high = logs.min(0), logs.max(0)
    positions = ((logs - low) / np.maximum(high - low, 1e-30) * (LEVELS**2 - 1)).round().astype(np.int64)
    meta: dict[str, Any] = {"version": 2, "count": len(gaussians), "means": {"mins": [*low], "maxs": [*high]}}
    pixels = {"means": {"means_l": positions % LEVELS, "means_u": positions // LEVELS}}

    scales, base = gaussians.log_scales.numpy(), gaussians.sh[:, 0]
    meta["scales"], codes = _coded(scales.clip(scales.max() - SPAN), LOG_SCALE_STEP)
    meta["quats"], pixels["scales"], pixels["quats"] = {}, {"scales": codes}, {"quats": _rotations(gaussians)}
    pictures: dict[str, UInt8[np.ndarray, "height width channels"]] = {}
    if (terms := gaussians.sh.shape[1]) > 1:
        base, palette, entries = with_palette(gaussians, sightings)
        codebook, codes = _coded(palette.numpy().reshape(-1, 3), REST_STEP)
        meta["shN"] = {
            "count": len(palette),
            "bands": math.isqrt(terms) - 1,
            **codebook,
            "files": ["shN_centroids.webp"],
        }
        pictures["shN_centroids.webp"], labels = _picture(codes, PALETTE_ACROSS * (terms - 1)), entries.numpy()
        pixels["shN"] = {"shN_labels": np.column_stack([labels % LEVELS, labels // LEVELS, 0 * labels])}
    meta["sh0"], codes = _coded(base.numpy(), BASE_STEP)
    pixels["sh0"] = {"sh0": np.column_stack([codes, (gaussians.opacities.numpy() * (LEVELS - 1)).round()])}

    order, width = _neighbourly_order(positions), 4 * math.ceil(math.sqrt(len(gaussians)) / 4)
    for key, parts in pixels.items():
        meta[key]["files"] = [*meta[key].get("files", ()), *(f"{name}.webp" for name in parts)]
        pictures |= {f"{name}.webp": _picture(part[order], width) for name, part in parts.items()}
    files = {
        "meta.json": json.dumps(meta).encode(),
        **dict(zip(pictures, in_parallel(_webp, [*pictures.values()]), strict=True)),
    }
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data)
    return content.getvalue()


def _coded(values: Float[np.ndarray, "n 3"], finest: float) -> tuple[dict[str, Any], Pixels]:
    """Return a codebook and the values' places in it. Its steps are even, but widen towards any far outliers."""
    low, high = float(values.min()), float(values.max())
    levels = low + finest * np.arange(LEVELS)
    if levels[-1] < high:
        counts, edges = np.histogram(values, 4 * LEVELS)
        density = counts ** (1 / 3) + 0.1  # That of the levels which make the squared error least.
        levels = np.interp(np.linspace(0, density.sum(), LEVELS), np.append(0, density.cumsum()), edges)
    return {"codebook": levels.tolist()}, np.searchsorted((levels[1:] + levels[:-1]) / 2, values)


def _rotations(gaussians: Gaussians) -> Pixels:
    """Return each quaternion's three smallest parts, and which one is left out."""
    quats = torch.nn.functional.normalize(gaussians.quats).numpy()
    largest = np.abs(quats).argmax(1)[:, None]
    others = (quats * np.sign(np.take_along_axis(quats, largest, 1)))[np.arange(4) != largest].reshape(-1, 3)
    return np.column_stack([((others / math.sqrt(2) + 0.5) * (LEVELS - 1)).round(), FIRST_MODE + largest])


def _neighbourly_order(positions: Int[np.ndarray, "n 3"]) -> Int[np.ndarray, "n"]:
    """Return the Morton order, in which each pixel is much like the one before."""
    codes = np.arange(LEVELS**2)
    spaced = sum((codes >> bit & 1) << 3 * bit for bit in range(16))
    return np.argsort(np.asarray(spaced)[positions] @ [1, 2, 4])


def _picture(pixels: Pixels, width: int) -> UInt8[np.ndarray, "height width channels"]:
    padded = np.pad(pixels.astype(np.uint8), ((0, -len(pixels) % width), (0, 0)), "edge")
    return padded.reshape(-1, width, pixels.shape[1])


def _webp(picture: UInt8[np.ndarray, "height width channels"]) -> bytes:
    Image.fromarray(picture).save(content := io.BytesIO(), "WEBP", lossless=True, exact=True, **EFFORT)
    return content.getvalue()
