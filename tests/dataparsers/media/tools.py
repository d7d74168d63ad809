"""A picture in which every turn shows, and the FFmpeg program as an independent writer and player."""

import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

from tests.support.capture_writers import HEIGHT, WIDTH


def gradient(width=WIDTH, height=HEIGHT):
    x, y = np.meshgrid(np.linspace(20, 235, width), np.linspace(20, 235, height))
    return np.dstack([x, y, np.full_like(x, 90)]).astype(np.uint8)


def exif(orientation):
    tags = Image.Exif()
    tags[0x112] = orientation
    return tags


def ffmpeg(*arguments, given=None):
    if not shutil.which("ffmpeg"):
        pytest.skip("needs the ffmpeg program")
    command = ["ffmpeg", "-v", "error", "-y", *map(str, arguments)]
    return subprocess.run(command, input=given, capture_output=True, check=True).stdout


def encode(path, frames, options, rate=25):
    """Have FFmpeg write RGB or RGBA frames."""
    _, height, width, channels = np.shape(frames)
    raw = f"-f rawvideo -pix_fmt {'rgba' if channels == 4 else 'rgb24'} -s {width}x{height} -r {rate} -i -"
    ffmpeg(*raw.split(), *options.split(), path, given=np.array(frames, np.uint8).tobytes())
    return path


def played(path, size, filters="null"):
    """The frames that FFmpeg shows."""
    raw = ffmpeg("-i", path, "-vf", filters, "-f", "rawvideo", "-pix_fmt", "rgb24", "-")
    return np.frombuffer(raw, np.uint8).reshape(-1, size[1], size[0], 3)


def error(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(float) - b).mean()
