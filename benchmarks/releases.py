"""Time `ns-train` turn about with another install's, and beside a busy process.

python -m benchmarks.releases OTHER/.venv DATA [--only NAME ...] [--pairs 10] [--busy]

DATA and the names are those of benchmarks/captures.py. Run each install once first, to compile its kernels.
"""

import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import tyro

from benchmarks.captures import CASES, measured


@contextmanager
def neighbour(busy: bool) -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", f"while {busy}: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def fit(environment: Path, name: str, data: Path, busy: bool, scored: bool) -> dict[str, float]:
    """The seconds of the whole process, and of the fit alone: from seeding to the last step."""
    method, capture, options = CASES[name]
    with tempfile.TemporaryDirectory() as folder:
        run, log = Path(folder, capture, method, name), Path(folder, "log")
        place = ["--data", data / capture, "--output-dir", folder, "--timestamp", name]
        place += [] if "--effort" in options else ["--effort", "draft"]
        with neighbour(busy):
            found = {"process": measured([environment / "bin/ns-train", method, *place, *options.split()], log)[0]}
        report = json.loads((run / "report.json").read_text())
        found["fit"] = report["seconds"]
        if later := report.get("frames", [])[1:]:
            found["later frame"] = statistics.mean(frame["seconds"] for frame in later)
        if scored:
            files = ["--load-config", run / "config.yml", "--output-path", run / "scores.json"]
            measured([environment / "bin/ns-eval", *files], log)
            found["psnr"] = json.loads((run / "scores.json").read_text())["results"]["psnr"]
    return found


def main(
    other: Path, data: Path, /, only: tuple[str, ...] = ("basketball-short",), pairs: int = 10, busy: bool = False
) -> None:
    """Ratios are medians over the pairs, whose order is reversed each time. Only the first pair is scored."""
    kinds = {"other": (other, False), "ours": (Path(sys.prefix), False)}
    kinds |= {"ours, busy": (Path(sys.prefix), True)} if busy else {}
    for name in only:
        runs: dict[str, list[dict[str, float]]] = {kind: [] for kind in kinds}
        for pair in range(pairs):
            for kind in list(kinds)[:: (-1) ** pair]:
                environment, loaded = kinds[kind]
                runs[kind].append(found := fit(environment, name, data, loaded, scored=not pair))
                print(f"{name}, {kind}: {', '.join(f'{key} {value:.2f}' for key, value in found.items())}", flush=True)
        for top, bottom in (("ours", "other"), ("ours, busy", "ours"))[: 1 + busy]:
            for key in (key for key in runs[top][0] if key != "psnr"):
                ratios = [a[key] / b[key] for a, b in zip(runs[top], runs[bottom], strict=True)]
                spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
                print(f"{name}, {key}, {top} / {bottom}: {statistics.median(ratios):.2f} ({spread})", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
