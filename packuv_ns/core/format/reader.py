"""Any frame's texels: quick in order, and exact in any order."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

import av
import numpy as np

from packuv_ns.core.format import forms
from packuv_ns.core.format.container import Container
from packuv_ns.core.format.header import PLAIN
from packuv_ns.core.format.texels import OPACITY, WIDE, Texels
from splatcore.errors import InputError


class Reader:
    def __init__(self, container: Container) -> None:
        self._container, self._header, self._lock = container, container.header, Lock()
        self._coder = forms.coder_for(self._header)
        self._nothing = Texels.empty(self._header.shape[0] - WIDE)
        self.intra_frame = self._last = (forms.NO_BASE, self._nothing)
        self._playing: Iterator[tuple[int, Texels]] | None = None

    def texels(self, index: int) -> Texels:
        with self._lock:
            if index == self._last[0]:
                return self._last[1]
            # Taken while in use, so that a decoder that fails or is interrupted is not used again.
            playing, self._playing = self._playing, None
            start = index - index % self._header.seek_interval
            if playing is None or not start - 1 <= self._last[0] < index:
                playing = self._play(start)
            with self._reading(index):
                self._last = next(found for found in playing if found[0] == index)
            self._playing = playing
            return self._last[1]

    def check(self, frames: range) -> None:
        """Raise `InputError` unless these frames are there and pass their checksums. The first must be a key frame."""
        deque(self._stored(frames), maxlen=0)

    def records(self, frames: range) -> Iterator[forms.ChangeRecord]:
        """Yield these frames' records, checked but not decoded. Nothing else can be read until the last is taken."""
        return (record for record in self._stored(frames) if isinstance(record, forms.ChangeRecord))

    def _stored(self, frames: range) -> Iterator[av.VideoFrame | forms.ChangeRecord]:
        with self._lock:
            pictures, self._playing = self._container.pictures(frames.start), None
            for index in frames:
                with self._reading(index):
                    yield next(pictures) if self._header.version == PLAIN else self._record(pictures, index)

    @contextmanager
    def _reading(self, index: int) -> Iterator[None]:
        try:
            yield
        except (av.FFmpegError, ValueError, IndexError) as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(
                f"Frame {index} of {self._container.source} is damaged, or builds on one that is: {cause}."
            ) from None
        except OSError as error:
            raise InputError(f"{self._container.source} cannot be read: {error}.") from None

    def _play(self, index: int) -> Iterator[tuple[int, Texels]]:
        pictures, frame = self._container.pictures(index), self._nothing
        while True:
            if self._header.version == PLAIN:
                frame = forms.from_plain(next(pictures), self._header)
            else:
                record = self._record(pictures, index)
                if index % self._header.seek_interval:
                    frame = self._apply(index - 1, frame, record)
                elif record.base == forms.NO_BASE:
                    frame = self._apply(forms.NO_BASE, self._nothing, record)
                    self.intra_frame = (index, frame)
                else:
                    if record.base != self.intra_frame[0]:
                        intra_frame = self._record(self._container.pictures(record.base), record.base)
                        self.intra_frame = (record.base, self._apply(forms.NO_BASE, self._nothing, intra_frame))
                        pictures = self._container.pictures(index)
                        next(pictures)
                    frame = self._apply(*self.intra_frame, record)
            yield index, frame
            index += 1

    def _record(self, pictures: Iterator[av.VideoFrame], index: int) -> forms.ChangeRecord:
        record = forms.ChangeRecord.of(next(pictures), self._container.tag)
        if record.index != index:
            raise ValueError(f"picture {index} holds frame {record.index}")
        return record

    def _apply(self, number: int, base: Texels, record: forms.ChangeRecord) -> Texels:
        if record.base != number:
            raise ValueError(f"frame {record.index} cannot build on frame {record.base}")
        frame = self._coder.apply(base, record.changes)
        ordered = (np.diff(frame.slots, prepend=-1, append=self._header.slots) > 0).all()
        if not ordered or len(frame) > (self._header.capacity or 0) or not frame.codes[:, OPACITY].all():
            raise ValueError("its slots do not fit the atlas")
        return frame
