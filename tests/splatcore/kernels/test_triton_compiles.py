import os
import re
import subprocess
import sys

import pytest

from tests.support import CHECKOUT

CAPABILITIES = (80, 86, 90)
LENSES = {"pinhole", "panorama", "hemisphere", "fisheye", "stereo"}


@pytest.mark.triton
def test_every_kernel_compiles_for_ampere_and_hopper():
    """Triton's cache, which is keyed by the source and the compiler, spares the kernels that have not changed."""
    pytest.importorskip("triton")
    source = "".join(path.read_text("utf-8") for path in CHECKOUT.glob("splatcore/kernels/gpu/*.py"))
    launched = set(re.findall(r"(\w+)\[(?:grid|\(.*,\))\]\(", source)) - {"kernel"}
    assert len(launched) >= 8
    environment = os.environ | {"TRITON_INTERPRET": "0"}
    options = {"cwd": CHECKOUT, "env": environment, "stdout": subprocess.PIPE, "text": True}
    jobs = [
        subprocess.Popen([sys.executable, "-m", "tests.support.compile_triton", str(sm)], **options)
        for sm in CAPABILITIES
    ]
    outputs = [set(job.communicate()[0].split()) for job in jobs]
    assert [job.returncode for job in jobs] == [0, 0, 0]
    for compiled in outputs:
        fused = {name.split("_")[1] for name in compiled - launched}
        assert launched <= compiled and fused == LENSES | {
            "encode",
            "decode",
            "activate",
            "penalty",
            "slopes",
            "subsampled",
            "rounded",
            "pixel",
        }
