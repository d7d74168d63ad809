"""What the scheduler does about tasks that keep failing. A stand-in for Ray's calls hands back Ray's own errors."""

from types import SimpleNamespace

import pytest
import ray
from ray.exceptions import OutOfMemoryError, RayTaskError, WorkerCrashedError

from packuv_ns.core.parallel.scheduler import ParallelFit
from packuv_ns.core.parallel.segments import Job
from splatcore.errors import InputError


@pytest.mark.parametrize(
    ("error", "tries", "cause"),
    [
        (OutOfMemoryError("killed by the memory monitor"), 3, "ran out of memory.*fewer --workers"),
        (RayTaskError("fit_first", "", MemoryError()), 3, "ran out of memory"),
        (WorkerCrashedError(), 6, "lost 6 times"),
    ],
)
def test_a_task_is_tried_a_bounded_number_of_times(error, tries, cause, tmp_path, monkeypatch):
    started = []

    def remote(**options):
        return lambda task: SimpleNamespace(remote=lambda *arguments: started.append(options) or len(started))

    def get(task):
        assert len(started) < 20
        raise error

    for name, stand_in in {"put": id, "remote": remote, "wait": lambda tasks, timeout: (tasks, []), "get": get}.items():
        monkeypatch.setattr(ray, name, stand_in)
    workers = SimpleNamespace(threads=1, first_threads=1, gpus=0, count=lambda: 2)
    with pytest.raises(InputError, match=f"{cause}.*finished segments are kept"):
        ParallelFit(Job(None, None, "ffv1", "numba", False, tmp_path), tmp_path / "scene.mkv").run(workers, print)
    # With any other limit, Ray itself would try a task that its memory monitor kills for ever.
    assert [options["max_retries"] for options in started] == [0] * tries
