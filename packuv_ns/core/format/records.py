"""Turning frames into records: most against the frame before, and a seek point against an intra frame."""

from packuv_ns.core.format import forms
from packuv_ns.core.format.header import Header
from packuv_ns.core.format.texels import WIDE, Texels

SEEK_INTERVAL = 30  # frames
STALE = 0.6  # An intra frame is renewed when the changes from it come to this share of a whole frame.


class RecordMaker:
    """Codes frames in order. An intra frame is one that is whole, and that later seek points build on."""

    def __init__(self, header: Header) -> None:
        self._describe, self._nothing = forms.coder_for(header).describe, Texels.empty(header.shape[0] - WIDE)
        self.previous, self.intra_frame = self._nothing, (forms.NO_BASE, self._nothing)

    def record(self, index: int, frame: Texels) -> forms.ChangeRecord:
        previous, self.previous = self.previous, frame
        if index % SEEK_INTERVAL:
            return forms.ChangeRecord(index, index - 1, self._describe(previous, frame, True))
        (number, intra_frame), whole = self.intra_frame, self._describe(self._nothing, frame, False)
        if number != forms.NO_BASE and len(partial := self._describe(intra_frame, frame, False)) < STALE * len(whole):
            return forms.ChangeRecord(index, number, partial)
        self.intra_frame = (index, frame)
        return forms.ChangeRecord(index, forms.NO_BASE, whole)
