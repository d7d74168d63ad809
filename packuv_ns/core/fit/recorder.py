"""Where finished frames go: `scene.mkv`, and a line each in a log beside it, so that no checkpoint holds them."""

import json
import time
from contextlib import closing
from dataclasses import asdict
from itertools import islice
from pathlib import Path

from packuv_ns.core.fit.report import FittedFrame, FrameReport
from packuv_ns.core.format.codecs import CodecName
from packuv_ns.core.format.container import Container
from packuv_ns.core.format.header import Header
from packuv_ns.core.format.reader import Reader
from packuv_ns.core.format.texels import Texels
from packuv_ns.core.format.writer import SceneWriter
from splatcore.errors import InputError
from splatcore.io.sound import Sound
from splatcore.io.storage import partial_in, sync, write_whole


def log_of(path: Path) -> Path:
    return path.with_suffix(".jsonl")


def read_log(path: Path, count: int | None = None) -> list[FrameReport]:
    """The first `count` reports for the scene at `path`."""
    try:
        with log_of(path).open(encoding="utf-8") as lines:
            return [FrameReport(**json.loads(line)) for line in islice(lines, count)]
    except OSError, ValueError, TypeError:
        raise InputError(f"{log_of(path)} is missing or damaged.") from None


def _lines(reports: list[FrameReport]) -> bytes:
    return "".join(json.dumps(asdict(report)) + "\n" for report in reports).encode()


class Recorder:
    """Appends frames to a scene file and its log. The file has a hidden name until `publish`."""

    def __init__(self, path: Path, header: Header, codec: CodecName, sound: Sound | None = None) -> None:
        self.path, self.writer = path, SceneWriter(partial_in(path.parent), header, codec, sound)
        self.reports: list[FrameReport] = []
        self.clock = time.perf_counter()

    @property
    def published(self) -> bool:
        return self.writer.path == self.path

    def publish(self) -> None:
        write_whole(log_of(self.path), _lines(self.reports))
        sync(self.writer.path)
        self.writer.move(self.path)

    def add(self, frame: FittedFrame, seconds: float | None = None) -> None:
        """Store a frame. Unless `seconds` says otherwise, it is logged as taking the time since the one before."""
        size, now = self.writer.append(frame.texels), time.perf_counter()
        report = FrameReport.of(frame, now - self.clock if seconds is None else seconds, size)
        self._log([report])
        self.clock = now

    def _log(self, reports: list[FrameReport]) -> None:
        if self.published:
            with log_of(self.path).open("ab") as log:
                log.write(_lines(reports))
        self.reports += reports

    def sync(self) -> None:
        """Make sure that every frame but the newest is on the disk."""
        sync(self.path)
        sync(log_of(self.path))

    def take_over(self, source: Path, count: int, last: Texels) -> None:
        """Start with the first `count` frames of a stopped run, whose file may lack the `last` of them, or have more.

        Those after the last seek point are coded again, so that the file ends up as an unbroken run's does. All
        are, if the header has changed, as by a corrected frame rate: each frame's checksum covers it.
        """
        with closing(Container(source)) as container:
            self.reports += read_log(source, count)
            before, now, reader = container.header, self.writer.header, Reader(container)
            ours = all(getattr(before, name) == getattr(now, name) for name in ("quantizer", "grid", "first_frame"))
            if not ours or container.length < count - 1 or len(self.reports) < count:
                raise InputError(f"{source} or its log is not the one that this run wrote, or has lost frames.")
            start = (count - 1) - (count - 1) % before.seek_interval if container.tag == now.text() else 0
            reader.check(range(start))
            self.writer.copy(packet for _, packet in islice(container.packets(rewind=True), start))
            if start:
                self.writer.continue_at(start, reader.texels(start - 1), reader.intra_frame)
            for index in range(start, count - 1):
                self.writer.append(reader.texels(index))
        self.writer.append(last)

    def join(self, part: Path) -> None:
        """Add a stretch that was recorded apart, without coding it again."""
        reports = read_log(part)
        with closing(Container(part)) as container:
            packets = [packet for index, packet in container.packets() if index >= self.writer.count]
            follows = len(packets) == len(reports) == container.length - self.writer.count
            if not (container.whole and follows):
                raise InputError(f"{part} is damaged, or one before it is missing: delete its folder, and fit again.")
            self.writer.copy(packets)
        self._log(reports)
