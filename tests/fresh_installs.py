"""`make test-installs`: pip installs the package and all that it needs into new environments. It takes many minutes."""

import shutil
import subprocess
import sys
import venv

import av
import pytest

from tests.support import CHECKOUT


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_both_methods_train_and_render(source, rig, room, tmp_path):
    def run(program, *arguments):
        line = [tmp_path / "environment/bin" / program, *map(str, arguments)]
        result = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stderr

    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=CHECKOUT, check=True
    )
    venv.create(tmp_path / "environment", symlinks=True, with_pip=True)
    run("pip", "install", next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+{CHECKOUT.as_uri()}")
    short = {"packuv": ["--first-frame-steps", 50, "--frame-steps", 5], "padgs": ["--max-num-iterations", 50]}
    for method, capture in (("packuv", rig), ("padgs", room)):
        config, video = tmp_path / "outputs" / capture.name / method / "run/config.yml", tmp_path / f"{method}.mp4"
        assert run("ns-train", method, "--data", capture, "--timestamp", "run", *short[method]) == ""
        assert run("ns-render", "spiral", "--load-config", config, "--output-path", video, "--seconds", 0.5) == ""
        run(method, "publish", config, tmp_path / f"{method}-site")
        with av.open(video) as file:
            assert min(frame.to_ndarray(format="rgb24").std() for frame in file.decode(video=0)) > 10
    shutil.rmtree(tmp_path / "environment")  # It holds 8 GB.
