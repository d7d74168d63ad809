"""Idle threads spin on an idle machine, and sleep on a busy one."""

import json
import os
import subprocess
import sys

import psutil
import pytest

from splatcore.kernels.cpu.contention import _cores_used_by_others

pytestmark = pytest.mark.skipif(not psutil.LINUX or psutil.cpu_count() < 2, reason="needs Linux and two cores")

# A thread that sleeps gives up its core, and the kernel counts that. One that spins does not.
SLEEPS = """
import json, queue, resource, time
import psutil, torch
from splatcore.kernels.cpu import contention

load = queue.Queue()
def readings():
    while True:
        yield load.get()
        load.task_done()
contention._cores_used_by_others = readings
contention.share_the_cores()

values, found = torch.rand(200_000), []
for used in (0, 1000, 0):
    load.put(used)
    load.join()
    time.sleep(0.2)  # The spare team ends.
    before = resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw
    for _ in range(100):
        total, resume = values.sum().item(), time.perf_counter() + 1e-4
        while time.perf_counter() < resume:
            pass
    found.append((resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw - before, psutil.Process().num_threads(), total))
print(json.dumps(found))
"""


def test_threads_sleep_between_kernels_only_while_others_need_the_cores():
    environment = {name: value for name, value in os.environ.items() if "OMP_" not in name} | {"OMP_NUM_THREADS": "2"}
    result = subprocess.run([sys.executable, "-c", SLEEPS], env=environment, capture_output=True, check=True)
    sleeps, (idle, busy, again), totals = zip(*json.loads(result.stdout), strict=True)
    assert sleeps[1] >= 50 and idle == again < busy
    assert len(set(totals)) == 1


def test_a_busy_process_is_noticed():
    neighbour = subprocess.Popen([sys.executable, "-c", "while True: pass"])
    try:
        assert max(used for used, _ in zip(_cores_used_by_others(), range(4), strict=False)) > 0.4
    finally:
        neighbour.kill()
        neighbour.wait()
