"""Writing `scene.mkv` a frame at a time."""

import re
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Self

import av
import msgspec

from packuv_ns.core.format import forms
from packuv_ns.core.format.codecs import CODECS, DEFAULT_CODEC, CodecName, to_picture
from packuv_ns.core.format.header import MAX_PICTURE_BYTES, PLAIN, SLOTWISE, TAG, Header
from packuv_ns.core.format.records import SEEK_INTERVAL, RecordMaker
from packuv_ns.core.format.texels import Texels
from splatcore.errors import InputError
from splatcore.io.sound import RATE, Sound, SoundTrack

SOUND_BLOCK = 4096  # samples at most
# Each frame gets a cluster, which reaches the disk when the next frame is given.
_MUXER = {"flush_packets": "1", "cluster_size_limit": "0", "fflags": "+bitexact"}


def sidecar(path: Path) -> Path:
    return path.with_name(f"{path.name}.json")


def _create(path: Path, codec: CodecName) -> av.container.OutputContainer:
    if codec == "huffyuv":
        # PyAV offers Matroska only the codecs that have an ID of their own there. The tee muxer hands on any.
        options, escaped = ":".join(map("=".join, _MUXER.items())), re.sub(r"(\W)", r"\\\1", str(path))
        return av.open(f"[f=matroska:{options}]file:{escaped}", "w", "tee")
    kind = "webm" if codec == "vp9" and path.suffix.lower() == ".webm" else "matroska"
    return av.open(f"file:{path}", "w", kind, container_options=_MUXER)


class SceneWriter:
    """Writes frames, each with its stretch of the sound.

    Each seek point starts a new encoder, and so does a writer that starts elsewhere. So stretches that were coded apart
    can be copied into one file.
    """

    def __init__(
        self, path: Path, header: Header, codec: CodecName = DEFAULT_CODEC, sound: Sound | None = None
    ) -> None:
        self.path, self._codec = path, CODECS[codec]
        if codec == "plain":
            self.header = msgspec.structs.replace(header, version=PLAIN, seek_interval=1)
            self._size = forms.plain_size(header)
        else:
            self.header = msgspec.structs.replace(
                header, version=max(header.version, SLOTWISE), seek_interval=SEEK_INTERVAL
            )
            self._size = self._codec.size_for(forms.record_size(self.header))
        width, height = self._size
        if width * height > MAX_PICTURE_BYTES:
            raise InputError(f"A frame would take a picture of {width}×{height}, which is too large for {codec}.")
        self._tag, self._records, self.count = self.header.text(), RecordMaker(self.header), 0
        self._encoder: av.VideoCodecContext | None = None

        sidecar(path).write_text(self._tag + "\n", "utf-8")
        self._container = _create(path, codec)
        self._container.metadata[TAG] = self._tag
        self._stream = self._container.add_stream(self._codec.encoder, header.rate)
        self._configure(self._stream.cctx)
        self._sound = sound and self._add_track(sound)
        self._container.start_encoding()

    def _add_track(self, sound: Sound) -> SoundTrack:
        """The muxer holds a picture back until it has a later block of sound, so a block is half a frame at most."""
        if self._container.format.name == "webm":
            return SoundTrack(self._container, sound, "libopus")
        block = min(SOUND_BLOCK, int(RATE / self.header.rate / 2))
        return SoundTrack(self._container, sound, "flac", frame_size=str(block))

    def continue_at(self, index: int, previous: Texels, intra_frame: tuple[int, Texels]) -> None:
        """Make `index` the next frame."""
        self.count, self._encoder = index, None
        self._records.previous, self._records.intra_frame = previous, intra_frame

    def _configure(self, encoder: av.CodecContext) -> av.VideoCodecContext:
        assert isinstance(encoder, av.VideoCodecContext)
        encoder.width, encoder.height = self._size
        encoder.pix_fmt, encoder.thread_type = self._codec.pixel_format, "SLICE"
        encoder.framerate, encoder.time_base = self.header.rate, 1 / self.header.rate
        encoder.options = {**self._codec.options, "g": str(self.header.seek_interval), "flags": "+global_header"}
        return encoder

    def append(self, frame: Texels) -> int:
        """Code and write the next frame, and return its size in bytes."""
        if len(frame) > (self.header.capacity or 0):
            raise ValueError(f"{len(frame)} Gaussians exceed the file's capacity of {self.header.capacity}.")
        if self.header.version == PLAIN:
            data = forms.to_plain(frame, self.header)
        else:
            data = self._records.record(self.count, frame).to_bytes(self._tag)
        picture = to_picture(data, *self._size, self._codec.pixel_format)
        if self._encoder is None or not self.count % self.header.seek_interval:
            self._encoder = self._configure(av.CodecContext.create(self._codec.encoder, "w"))
        picture.pts = self.count
        (packet,) = self._encoder.encode(picture)
        size = packet.size
        self.copy([packet])
        return size

    def copy(self, packets: Iterable[av.Packet]) -> None:
        """Write the next frames as they were coded for another file with this header."""
        for packet in packets:
            packet.stream, packet.time_base = self._stream, 1 / self.header.rate
            packet.pts = packet.dts = self.count
            packet.duration = 1
            self._container.mux_one(packet)
            self.count += 1
            if self._sound:
                self._sound.write_until(float(self.count / self.header.rate))

    def move(self, path: Path) -> None:
        """Give the file another name, whether or not it is still being written."""
        sidecar(self.path).replace(sidecar(path))
        self.path = self.path.replace(path)

    def close(self) -> None:
        track, self._sound = self._sound, None
        with closing(self._container):
            if track:
                track.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
