"""Writing `scene.mkv` a frame at a time."""

from __future__ import annotations

from pathlib import Path
from typing import Self

import av
import msgspec

from packuv_ns.core.video import changes, forms
from packuv_ns.core.video.codecs import CODECS, DEFAULT_CODEC, CodecName, to_picture
from packuv_ns.core.video.header import MAX_PICTURE_BYTES, PLAIN, TAG, VERSION, Header
from packuv_ns.core.video.texels import WIDE, Texels
from splatcore.errors import InputError

SEEK_INTERVAL = 30  # frames
STALE = 0.6  # A plate is renewed when the changes from it come to this share of a whole frame.
_MUXER = {"flush_packets": "1", "cluster_size_limit": "0"}


def sidecar(path: Path) -> Path:
    return path.with_name(f"{path.name}.json")


def _create(path: Path, codec: CodecName) -> av.container.OutputContainer:
    kind, options = "webm" if codec == "vp9" and path.suffix.lower() == ".webm" else "matroska", _MUXER
    if codec == "huffyuv":
        # PyAV offers Matroska only the codecs that have an ID of their own there. The fifo muxer hands on any.
        kind, options = "fifo", {"fifo_format": kind, "format_opts": ":".join(map("=".join, options.items()))}
    return av.open(f"file:{path}", "w", kind, container_options=options)


class SceneWriter:
    """Most frames are coded against the one before. A seek point is coded against a plate: an earlier whole frame."""

    def __init__(self, path: Path, header: Header, codec: CodecName = DEFAULT_CODEC) -> None:
        self._codec = chosen = CODECS[codec]
        if codec == "plain":
            self.header = msgspec.structs.replace(header, version=PLAIN, seek_interval=1)
            width, height = forms.plain_size(header)
        else:
            self.header = msgspec.structs.replace(header, version=VERSION, seek_interval=SEEK_INTERVAL)
            width, height = chosen.size_for(forms.record_size(header))
        if width * height > MAX_PICTURE_BYTES:
            raise InputError(f"A frame would take a picture of {width}×{height}, which is too large for {codec}.")
        self._tag, self.count = self.header.text(), 0
        self._nothing = self._previous = Texels.empty(header.shape[0] - WIDE)
        self._plate = (forms.NO_BASE, self._nothing)

        self._container = _create(path, codec)
        self._container.metadata[TAG] = self._tag
        interval = str(self.header.seek_interval)
        options = {**chosen.options, "g": interval, "keyint_min": interval}
        stream = self._container.add_stream(chosen.encoder, header.rate, options)
        assert isinstance(stream, av.VideoStream)
        stream.width, stream.height, stream.pix_fmt, stream.thread_type = width, height, chosen.pixel_format, "SLICE"
        self._stream = stream
        self._container.start_encoding()
        sidecar(path).write_text(self._tag + "\n", "utf-8")

    def append(self, frame: Texels) -> int:
        """Returns the frame's size in bytes."""
        if len(frame) > (self.header.capacity or 0):
            raise ValueError(f"{len(frame)} Gaussians exceed the file's capacity of {self.header.capacity}.")
        plain = self.header.version == PLAIN
        data = forms.to_plain(frame, self.header) if plain else self._record(frame).to_bytes(self._tag)
        picture = to_picture(data, self._stream.width, self._stream.height, self._codec.pixel_format)
        picture.pts, self._previous, self.count = self.count, frame, self.count + 1
        packets = self._stream.encode(picture)
        size = sum(packet.size for packet in packets)
        self._container.mux(packets)
        return size

    def _record(self, frame: Texels) -> forms.Record:
        if self.count % SEEK_INTERVAL:
            return forms.Record(self.count, self.count - 1, changes.describe(self._previous, frame))
        number, plate = self._plate
        whole, partial = changes.describe(self._nothing, frame), changes.describe(plate, frame)
        if number != forms.NO_BASE and len(partial) < STALE * len(whole):
            return forms.Record(self.count, number, partial)
        self._plate = (self.count, frame)
        return forms.Record(self.count, forms.NO_BASE, whole)

    def close(self) -> None:
        self._container.mux(self._stream.encode())
        self._container.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
