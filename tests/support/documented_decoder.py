"""A decoder of `scene.mkv` that follows docs/format.md, with the system's ffmpeg and none of the project's code."""

import io
import json
import struct
import subprocess
import zlib
from itertools import accumulate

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
        if header["version"] == 1:
            frames.append(plain(picture, header, planes))
            continue
        checksum, length, index, base = struct.unpack_from("<IIIi", picture)
        assert checksum == zlib.crc32(tag.encode() + picture[4 : 16 + length]) and index == len(frames)
        read = version_2 if header["version"] == 2 else version_3
        frames.append(read(picture[16 : 16 + length], {} if base == -1 else frames[base], header, planes))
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


def version_2(picture, before, header, planes):
    lengths, at, lists = struct.unpack_from("<3I", picture), 12, []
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


def version_3(body, before, header, planes):
    data, sections = io.BytesIO(zlib.decompress(body, -15)), {}
    while start := data.read(5):
        kind, length = struct.unpack("<BI", start)
        sections[kind] = io.BytesIO(data.read(length))

    def run():
        count, width = struct.unpack("<IB", sections[0].read(5))
        bytes_ = sections[0].read(count * width)
        return [int.from_bytes(bytes_[index::count], "little") for index in range(count)]

    def rising():
        return [total - 1 for total in accumulate(gap + 1 for gap in run())]

    def signed():
        return [-(number + 1) // 2 if number % 2 else number // 2 for number in run()]

    left, entered, sources = set(rising()), rising(), run()
    frame = {slot: list(before[slot]) for rank, slot in enumerate(sorted(before)) if rank not in left}
    for slot, source in zip(entered, sources, strict=True):
        frame[slot] = list(before[source - 1]) if source else []
        for c in range(2) if source else ():
            frame[slot][c] += corner(source - 1, header)[c] - corner(slot, header)[c]

    def place(slot):
        y, x = divmod(slot, 2 * len(header["grid"]["u_edges"]))
        return frame[slot][2] // 2048, y // 16, x, y

    ranked = sorted(frame)
    altered = sorted((ranked[rank] for rank in rising()), key=place)
    shells = [place(slot)[0] for slot in altered]
    for c in range(3):
        factors = run()
        for slot, shell, total in zip(altered, shells, accumulate(signed()), strict=True):
            frame[slot][c] += factors[shell] * total
    for c in range(3, planes - 3):
        (factor,) = run()
        for index, step in zip(rising(), signed(), strict=True):
            frame[altered[index]][c] += factor * step
    new = [slot for slot, source in zip(entered, sources, strict=True) if not source]
    for _ in range(planes - 3):
        (way,) = run()
        found = run() if way == 0 else accumulate(signed()) if way == 1 else signed()
        for slot, number in zip(new, found, strict=True):
            frame[slot].append(number + (frame[slot][-1] if way == 2 and frame[slot] else 0))
    return {slot: [code % (65536 if c < 3 else 256) for c, code in enumerate(own)] for slot, own in frame.items()}


def corner(slot, header):
    grid = header["grid"]
    m, n = len(grid["u_edges"]), len(grid["v_edges"])
    (j, i), k = divmod(slot, 2 * m), 0
    while i >= m // 2 ** (k // 2) or j >= n // 2 ** ((k + 1) // 2):
        i, j = (i, j - n // 2 ** ((k + 1) // 2)) if k % 2 else (i - m // 2 ** (k // 2), j)
        k += 1
    return grid["u_edges"][i * 2 ** (k // 2)], grid["v_edges"][j * 2 ** ((k + 1) // 2)]


def gaussian(slot, code, header):
    quantizer, (u, v) = header["quantizer"], corner(slot, header)
    theta = 2 * np.pi * ((code[0] + u) % 65536 + 0.5) / 65536 - np.pi
    phi = np.pi * ((code[1] + v) % 65536 + 0.5) / 65536
    rho = quantizer["core"] * ((1 + quantizer["reach"] / quantizer["core"]) ** (code[2] / 65535) - 1)
    local = rho * np.array([np.sin(phi) * np.sin(theta), np.sin(phi) * np.cos(theta), np.cos(phi)])
    return [
        *(quantizer["origin"] + local @ quantizer["axes"]),
        *(quantizer["low"] + np.multiply(code[3:], quantizer["step"])),
    ]
