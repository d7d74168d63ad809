"""Whether poses agree with the pictures, and if not, which mistake would explain it.

Repeated patterns can make right poses fail the epipolar test, so a problem is fatal only if a known mistake explains it
or most pairs fail.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
from numpy.linalg import norm
from scipy.spatial.transform import Rotation

from dataparsers.agreement.epipolar import Pose, verdicts
from dataparsers.agreement.matches import Pair
from dataparsers.capture.capture import View
from dataparsers.capture.checks import FOCAL_ADVICE
from dataparsers.files.matching import listing
from dataparsers.inspection.problem import Problem
from splatcore.cameras.camera import FLIP_GL

# Shares of the pairs.
MANY, MOST, NEARLY_ALL = 0.3, 0.5, 0.85
MIN_PAIRS_TO_CONDEMN = 12
MAX_SUSPECTS = 12
WIDEST_MADE = 0.25  # picture widths: 9 mm on a full frame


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
    against, backing = tally(pairs, found < 0), tally(pairs, found >= 0)
    strays = [view for view in sorted(against) if against[view] >= 2 and not backing[view]]
    # One camera that was moved spoils most pairs of a small rig.
    others = [
        bad for pair, bad in zip(pairs, found < 0, strict=True) if len(strays) != 1 or strays[0] not in pair.views
    ]
    if sum(others) >= max(2, MANY * len(others)):
        cause = "the calibration may belong to other footage, another order of files, another lens or other axes"
        fatal = sum(others) > MOST * len(others) and len(pairs) >= MIN_PAIRS_TO_CONDEMN
        problems.append(Problem(f"{summary}; {cause}", fatal))
    elif strays:
        named = listing([names[view] for view in strays])
        problems.append(Problem(f"the pose of {named} disagrees with the pictures; was the camera moved?"))
    return problems + check_focal_lengths(views, pairs, poses)


def check_focal_lengths(views: Sequence[View], pairs: Sequence[Pair], poses: Sequence[Pose]) -> list[Problem]:
    """Stop at a lens that is wider than lenses are made, unless the pictures confirm it.

    Where the cameras aim at one point, matches agree with any focal length. So it must also beat an ordinary one.
    """
    lenses = {view.name: view.camera.lens for view in views if not view.camera.lens.panoramic and not view.distortion}
    wide = [name for name, lens in lenses.items() if lens.fx < WIDEST_MADE * lens.width]
    if not wide:
        return []
    zooms = [lenses[view.name].width / lenses[view.name].fx if view.name in wide else 1 for view in views]
    stated, ordinary = (verdicts(each, poses) for each in (pairs, [zoomed(pair, zooms) for pair in pairs]))
    if np.sum(stated > 0) > MOST * len(pairs) and stated.sum() > ordinary.sum():
        return []
    angle = math.degrees(2 * math.atan(lenses[wide[0]].width / 2 / lenses[wide[0]].fx))
    message = f"the focal length of {listing(wide)} gives a view of {angle:.0f}°, which the pictures do not confirm"
    return [Problem(f"{message}; {FOCAL_ADVICE}", fatal=True)]


def zoomed(pair: Pair, zooms: Sequence[float]) -> Pair:
    """Return the pair as it would be if each view's focal length were so many times as long."""
    first, second = (rays * (1, 1, zooms[view]) for rays, view in zip(pair.rays, pair.views, strict=True))
    return replace(pair, rays=(first / norm(first, axis=1)[:, None], second / norm(second, axis=1)[:, None]))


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
