"""Lets the pictures decide in which order a calibration without names lists its cameras."""

from collections.abc import Sequence

from dataparsers.agreement.epipolar import verdicts
from dataparsers.agreement.matches import find_pairs
from dataparsers.capture.capture import View

MAX_VIEWS = 32


def likelier_order(as_text: Sequence[View], by_number: Sequence[View]) -> tuple[list[View], str]:
    """Return the views whose poses explain more matches, and a note. A tie goes to the order of text, LLFF's own."""
    views = as_text[:MAX_VIEWS]
    pairs, scores = find_pairs(views, 0), []
    for option in (as_text, by_number):
        cameras = {view.name: view.camera for view in option}
        scores.append(
            verdicts(pairs, [(cameras[view.name].rotation, cameras[view.name].centre) for view in views]).sum()
        )
    chosen, order = (by_number, "by their numbers") if scores[1] > scores[0] else (as_text, "as text, as LLFF does")
    reason = "the pictures cannot tell" if scores[0] == scores[1] else "the pictures agree with that"
    return [*chosen], f"The rows are paired with the files sorted {order}; {reason}."
