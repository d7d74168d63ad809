"""A decoder of `scene.mkv` that follows docs/format.md, with the system's ffmpeg and none of the project's code."""

import json
import struct
import subprocess
import zlib

import numpy as np


def decode(path):
    """For each frame, a row of floats for each Gaussian, in the order of the slots."""
    probe = ["ffprobe", "-v", "error", "-show_format", "-show_streams", "-of", "json", f"file:{path}"]
    facts = json.loads(subprocess.check_output(probe))
    tag, stream = facts["format"]["tags"]["PACKUV"], facts["streams"][0]
    header, planes = json.loads(tag), 6 + len(json.loads(tag)["quantizer"]["low"])
    raw = subprocess.check_output(["ffmpeg", "-v", "error", "-i", f"file:{path}", "-f", "rawvideo", "-"])
    size = int(stream["width"] * stream["height"] * {"gray": 1, "yuv420p": 1.5, "yuv422p": 2}[stream["pix_fmt"]])
    frames = []
    for start in range(0, len(raw), size):
        picture = raw[start : start + size]
        frames.append(
            plain(picture, header, planes) if header["version"] == 1 else record(picture, tag, planes, frames)
        )
    return [np.array([gaussian(slot, frame[slot], header) for slot in sorted(frame)]) for frame in frames]


def codes(texel):
    return [256 * texel[c] + texel[c + 3] for c in range(3)] + list(texel[6:])


def plain(picture, header, planes):
    width, height = 2 * len(header["grid"]["u_edges"]), len(header["grid"]["v_edges"])
    texels = {
        y * width + x: [picture[(p // 3 * height + y) * 3 * width + p % 3 * width + x] for p in range(planes)]
        for y, x in np.ndindex(height, width)
    }
    return {slot: codes(texel) for slot, texel in texels.items() if texel[13]}


def numbers(gaps):
    found, next_number = [], 0
    for byte in gaps:
        next_number += byte
        if byte < 255:
            found.append(next_number)
            next_number += 1
    return found


def record(picture, tag, planes, frames):
    checksum, length, index, base, *lengths = struct.unpack_from("<IIIi3I", picture)
    assert checksum == zlib.crc32(tag.encode() + picture[4 : 16 + length]) and index == len(frames)
    before, at, lists = {} if base == -1 else frames[base], 28, []
    for count in lengths:
        lists.append(numbers(picture[at : at + count]))
        at += count
    ranked, frame, columns = sorted(before), dict(before), planes - 3
    for rank in lists[0]:
        del frame[ranked[rank]]
    for slots, bias in (([ranked[rank] for rank in lists[1]], 0x8080), (lists[2], 0)):
        factors, data = picture[at : at + columns], picture[at + columns : at + columns + planes * len(slots)]
        at += columns + len(data)
        for row, slot in enumerate(slots):
            start = before[slot] if bias else [0] * columns
            steps = codes(data[row :: len(slots)])
            frame[slot] = [
                (start[c] + factors[c] * (steps[c] - bias)) % (65536 if c < 3 else 256) for c in range(columns)
            ]
    return frame


def gaussian(slot, code, header):
    quantizer, grid = header["quantizer"], header["grid"]
    m, n = len(grid["u_edges"]), len(grid["v_edges"])
    (j, i), k = divmod(slot, 2 * m), 0
    while i >= m // 2 ** (k // 2) or j >= n // 2 ** ((k + 1) // 2):
        i, j = (i, j - n // 2 ** ((k + 1) // 2)) if k % 2 else (i - m // 2 ** (k // 2), j)
        k += 1
    theta = 2 * np.pi * ((code[0] + grid["u_edges"][i * 2 ** (k // 2)]) % 65536 + 0.5) / 65536 - np.pi
    phi = np.pi * ((code[1] + grid["v_edges"][j * 2 ** ((k + 1) // 2)]) % 65536 + 0.5) / 65536
    rho = quantizer["core"] * ((1 + quantizer["reach"] / quantizer["core"]) ** (code[2] / 65535) - 1)
    local = rho * np.array([np.sin(phi) * np.sin(theta), np.sin(phi) * np.cos(theta), np.cos(phi)])
    return [
        *(quantizer["origin"] + local @ quantizer["axes"]),
        *(quantizer["low"] + np.multiply(code[3:], quantizer["step"])),
    ]
