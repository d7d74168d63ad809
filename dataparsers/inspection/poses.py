"""Whether poses agree with the pictures, and if not, which mistake would explain it.

Two rays to one point lie in a plane with the baseline, and meet in front of both cameras. Repeated patterns can make
right poses fail that test, so a problem is fatal only if a known mistake explains it or nearly every pair fails.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from jaxtyping import Float, Int
from scipy.spatial.transform import Rotation

from dataparsers.capture.capture import View
from dataparsers.files.matching import listing
from dataparsers.inspection.matches import Pair
from dataparsers.inspection.problem import Problem
from splatcore.cameras.camera import FLIP_GL

# A match agrees within the larger of these. They are loose, so that a rough calibration passes.
TOLERANCE_PIXELS, TOLERANCE_ANGLE = 2.5, math.radians(0.75)
# Shares of the matches that the best pose explains.
AGREES, DISAGREES = 0.6, 0.3
# Shares of the pairs.
MANY, NEARLY_ALL = 0.3, 0.85
MIN_PAIRS_TO_CONDEMN = 12
MAX_SUSPECTS = 12

Pose = tuple[Float[np.ndarray, "3 3"], Float[np.ndarray, "3"]]
"""The world-to-camera rotation, and the centre."""


def support(pair: Pair, poses: Sequence[Pose]) -> float:
    """The matches that these poses explain, as a share of those that the best pose does."""
    (first, start), (second, end) = (poses[view] for view in pair.views)
    a, b = pair.rays[0] @ first, pair.rays[1] @ second
    baseline = (end - start) / max(float(np.linalg.norm(end - start)), 1e-30)
    tolerance = max(TOLERANCE_PIXELS * pair.pixel, TOLERANCE_ANGLE)
    normal_a, normal_b = np.cross(baseline, a), np.cross(baseline, b)
    sampson = np.abs((normal_a * b).sum(1)) / np.sqrt((normal_a**2 + normal_b**2).sum(1) + 1e-12)
    converge = np.arccos((b @ baseline).clip(-1, 1)) > np.arccos((a @ baseline).clip(-1, 1)) - 2 * tolerance
    same_side = (normal_a * normal_b).sum(1) > -(tolerance**2)
    return np.count_nonzero((sampson < tolerance) & converge & same_side) / pair.explained


def verdicts(pairs: Sequence[Pair], poses: Sequence[Pose]) -> Int[np.ndarray, "pairs"]:
    """1 where a pair agrees, −1 where it disagrees, and 0 in between."""
    shares = np.array([support(pair, poses) for pair in pairs])
    return (shares > AGREES).astype(int) - (shares < DISAGREES)


def conventions(poses: Sequence[Pose], opengl: bool) -> Iterator[tuple[str, list[Pose]]]:
    """The poses as they would be under each common mistake, the likeliest first. `opengl` tells the file's axes."""
    axes = "the cameras' y and z axes are negated (OpenGL against OpenCV axes)"
    inverse = "each matrix is inverted (camera-to-world against world-to-camera)"
    transposed = "each rotation is transposed"
    yield axes, [(FLIP_GL @ rotation, centre) for rotation, centre in poses]
    stored = FLIP_GL if opengl else np.eye(3)
    for meant, also in ((stored, ""), (FLIP_GL @ stored, f" and {axes}")):
        yield inverse + also, [(meant @ (stored @ r).T, -stored @ r @ centre) for r, centre in poses]
        yield transposed + also, [(meant @ (stored @ r).T, centre) for r, centre in poses]
    yield transposed, [(r.T, r @ r @ centre) for r, centre in poses]  # with the translation kept, not the centre
    yield "each translation is taken as the camera's centre", [(r, -r @ centre) for r, centre in poses]
    yield "each centre is taken as the translation", [(r, -r.T @ centre) for r, centre in poses]
    for turn in Rotation.create_group("O").as_matrix().round():
        order = ", ".join("-" * int(row.sum() < 0) + "xyz"[np.abs(row).argmax()] for row in turn)
        yield f"the cameras' right, down and forward axes become {order}", [(turn @ r, centre) for r, centre in poses]


def check_poses(views: Sequence[View], pairs: Sequence[Pair], *, opengl: bool) -> list[Problem]:
    names, poses = [view.name for view in views], [(view.camera.rotation, view.camera.centre) for view in views]
    found = verdicts(pairs, poses)
    failing = int(np.sum(found < 0))
    summary = f"the poses disagree with the pictures in {failing} of {len(pairs)} pairs of views"
    if failing >= max(2, MANY * len(pairs)):
        scores = [(verdicts(pairs, changed).mean(), mistake) for mistake, changed in conventions(poses, opengl)]
        score, mistake = max(scores, key=lambda item: item[0])
        if score > NEARLY_ALL:
            return [Problem(f"wrong axis convention: {summary}, and agree if {mistake}", fatal=True)]
    problems = []
    while swap := find_swap(pairs, poses):
        a, b, mended = swap
        poses, verb = swapped(poses, a, b), "are" if mended > 1 else "seem"
        message = f"{names[a]} and {names[b]} {verb} swapped: the pictures of each agree with the other's pose"
        problems.append(Problem(message, fatal=mended > 1))
    found = verdicts(pairs, poses)
    if failing >= 2 and np.mean(found < 0) > NEARLY_ALL:
        cause = "the calibration may belong to other footage, another order of files, or another axis convention"
        return [*problems, Problem(f"{summary}; {cause}", fatal=len(pairs) >= MIN_PAIRS_TO_CONDEMN)]
    against, backing = tally(pairs, found < 0), tally(pairs, found >= 0)
    if strays := [names[view] for view in sorted(against) if against[view] >= 2 and not backing[view]]:
        problems.append(Problem(f"the pose of {listing(strays)} disagrees with the pictures; was the camera moved?"))
    return problems


def tally(pairs: Sequence[Pair], chosen: np.ndarray) -> Counter[int]:
    """How many of the chosen pairs each view is in."""
    return Counter(view for pair, counts in zip(pairs, chosen, strict=True) if counts for view in pair.views)


def swapped(poses: Sequence[Pose], a: int, b: int) -> list[Pose]:
    return [poses[{a: b, b: a}.get(view, view)] for view in range(len(poses))]


def find_swap(pairs: Sequence[Pair], poses: Sequence[Pose]) -> tuple[int, int, int] | None:
    """The two views whose exchange mends the most pairs, and how many, if it leaves hardly any of theirs."""
    found = verdicts(pairs, poses)
    best, most = None, 0
    for a, b in combinations(sorted(view for view, _ in tally(pairs, found < 0).most_common(MAX_SUSPECTS)), 2):
        own = [index for index, pair in enumerate(pairs) if {a, b} & set(pair.views)]
        before, after = found[own], verdicts([pairs[index] for index in own], swapped(poses, a, b))
        mended = int(np.sum((before < 0) & (after > 0)))
        # Among cameras in a line, only the pair that the two form notices, so that one is enough.
        telling = mended > 1 or any(pairs[index].views == (a, b) and found[index] < 0 for index in own)
        harmless = np.sum(after < 0) <= mended // 4 and not np.any((before > 0) & (after < 0))
        if mended > most and telling and harmless:
            best, most = (a, b, mended), mended
    return best
