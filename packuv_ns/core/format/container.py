"""Opening `scene.mkv`, and finding its pictures."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av

from packuv_ns.core.format import forms
from packuv_ns.core.format.codecs import CODECS, CodecName
from packuv_ns.core.format.header import MAX_PICTURE_BYTES, PLAIN, TAG, Header
from splatcore.errors import InputError
from splatcore.io.sound import Sound, Take

READ_SIZE = 2**17  # bytes
_EBML, _SEGMENT = bytes.fromhex("1a45dfa3"), bytes.fromhex("18538067")
# Everything that is needed is in the headers, so FFmpeg need not read or decode pictures to learn about them.
_OPEN = {"probesize": "32", "fpsprobesize": "0", "fflags": "noparse+nofillin", "max_pixels": str(MAX_PICTURE_BYTES)}


def _open(source: str | Path) -> Any:
    if str(source).lower().startswith(("http://", "https://")):
        from packuv_ns.core.format.remote import RemoteFile

        return RemoteFile(str(source))
    return Path(source).expanduser().open("rb", buffering=0)


class Container:
    """An open scene file: its header, and its packets and pictures by frame."""

    def __init__(self, source: str | Path, length: int | None = None) -> None:
        """An unfinished file is read through to count its frames, unless its writer gives the `length`."""
        self.source = source
        try:
            self._file = _open(source)
            try:
                with self._reading():
                    self._read_headers(length)
            except BaseException:
                self._file.close()
                raise
        except (av.FFmpegError, OSError, ValueError) as error:
            raise InputError(f"{source} cannot be opened: {getattr(error, 'strerror', None) or error}.") from None

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """Raise a remote file's failure, in place of whatever FFmpeg made of it."""
        try:
            yield
        finally:
            if hasattr(self._file, "check"):
                self._file.check()

    def _read_headers(self, known: int | None) -> None:
        start, self.size = self._file.read(128), self._file.seek(0, io.SEEK_END)
        if not start.startswith(_EBML):
            raise ValueError("it is not a Matroska file, so it is a plain video or no video at all")
        self._file.seek(0)
        self._container = av.open(self._file, "r", "matroska", _OPEN, buffer_size=READ_SIZE)
        if TAG not in self._container.metadata or not self._container.streams.video:
            raise ValueError(f"it is a plain video, with no {TAG} tag")
        self.tag: str = self._container.metadata[TAG]
        self.header = Header.parse(self.tag)
        self._stream = self._container.streams.video[0]
        self._stream.cctx.thread_type = "SLICE"
        self.codec = self._check_pictures()
        self._tick = float((self._stream.time_base or 0) * self.header.rate)

        # The segment's length, a number of variable width, is filled in when the writer closes the file.
        at = start.index(_SEGMENT) + len(_SEGMENT)
        width = 9 - start[at].bit_length()
        length = int.from_bytes(start[at : at + width]) % 2 ** (7 * width)
        self.whole = at + width + length <= self.size and self._container.duration is not None
        self.sound = Sound((Take(self.source, 0),), _open) if self._container.streams.audio else None
        if self.whole:
            self.length = round((self._container.duration or 0) / av.time_base * self.header.rate)
            if len(self._container.streams) > 1 and self.length > 0:  # The duration is that of the longest track.
                self._seek(self.length)
                self.length = max((index + 1 for index, _ in self.packets()), default=0)
            if not 0 <= self.length < self.size:
                raise ValueError(f"it claims {self.length} frames in {self.size} bytes")
        elif known is not None:
            self.length = known
        else:
            self.length = max((index + 1 for index, _ in self.packets()), default=0)

    def _check_pictures(self) -> CodecName:
        context, header = self._stream.cctx, self.header
        found = context.name if context else "unknown"
        for name, codec in CODECS.items():
            if (name == "plain") == (header.version == PLAIN) and found == name.replace("plain", "ffv1"):
                size = forms.plain_size(header) if name == "plain" else codec.size_for(forms.record_size(header))
                if size != (context.width, context.height):
                    raise ValueError(f"its header calls for {size[0]}×{size[1]}, not {context.width}×{context.height}")
                return name
        raise ValueError(f"it was re-encoded as {found}, which destroys a scene; use packuv transcode")

    def packets(self, rewind: bool = False) -> Iterator[tuple[int, av.Packet]]:
        """Yield each packet with its frame's number."""
        if rewind:
            self._seek(0)
        packets = self._container.demux(self._stream)
        while True:
            with self._reading():
                packet = next(packets, None)
            if packet is None:
                return
            if packet.size and (time := packet.dts if packet.pts is None else packet.pts) is not None:
                yield round(time * self._tick), packet

    def _seek(self, frame: int) -> None:
        with self._reading():
            self._container.seek(int((frame + 0.25) / self._tick), stream=self._stream)

    def pictures(self, start: int) -> Iterator[av.VideoFrame]:
        """Yield the pictures from the seek point `start` on. Raises ValueError or FFmpegError at a missing or damaged
        one.
        """
        self._seek(start)
        expected = start
        for index, packet in self.packets():
            if index < start == expected:
                continue
            if index != expected:
                break
            if self.codec == "plain" and not forms.slices_intact(bytes(packet)):
                raise ValueError("its checksum is wrong")
            (picture,) = packet.decode()
            assert isinstance(picture, av.VideoFrame)
            yield picture
            expected += 1
        raise ValueError("its picture is missing")

    def close(self) -> None:
        self._container.close()
        self._file.close()
