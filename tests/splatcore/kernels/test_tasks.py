import threading

import numba
import pytest
import torch

from splatcore.kernels.tasks import side_by_side
from splatcore.process.threads import in_background
from tests.support.scenes import CPU


@pytest.mark.skipif(torch.get_num_threads() < 2, reason="needs two cores")
def test_tasks_run_together_on_fewer_cores_each_and_leave_other_threads_theirs():
    cores, together = torch.get_num_threads(), threading.Barrier(2, timeout=30)

    def task(number):
        together.wait()
        return number, torch.get_num_threads() < cores, numba.get_num_threads() < cores

    assert side_by_side(CPU, task, range(6)) == [(number, True, True) for number in range(6)]
    assert [torch.get_num_threads(), *in_background(lambda _: torch.get_num_threads(), [0])] == [cores, cores]
