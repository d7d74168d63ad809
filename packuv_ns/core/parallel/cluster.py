"""A private Ray on this machine, or the user's own cluster, and the workers that it offers."""

import logging
import os
import secrets
import site
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import torch

from splatcore.errors import InputError

MAX_DEFAULT_WORKERS = 8  # on a CPU; each holds a scene and its photos
CLUSTER_THREADS = 4  # a worker, where the cluster's machines allow it
CONNECT_TIMEOUT = 10  # seconds
OBJECT_STORE = 200 * 2**20  # bytes. Tasks pass their results through files.


@dataclass(frozen=True)
class Workers:
    """The threads and the share of a GPU that each task gets."""

    threads: int
    first_threads: int
    """For the first frame, which has nothing to share a machine with."""
    gpus: float
    """For each worker."""
    limit: int | None

    def count(self) -> int:
        """Return how many tasks can run now. Machines may join or leave a cluster."""
        import ray

        resources = ray.cluster_resources()
        room = resources.get("GPU", 0) / self.gpus if self.gpus else resources.get("CPU", 0) / self.threads
        return self.limit or max(1, int(room))


@contextmanager
def _environment(**variables: str) -> Iterator[None]:
    """Set variables for a while. Ray has no other way to pass settings to the processes that it starts."""
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


@contextmanager
def private_environment() -> Iterator[None]:
    """For Ray's own processes: loopback only, and no word to anyone.

    Even with usage reporting off, Ray asks cloud metadata services where it is running, unless the
    home folder has a cluster config. So its processes get a home of their own.
    """
    with tempfile.TemporaryDirectory() as home:
        (Path(home) / "ray_bootstrap_config.yaml").write_text("{}")
        caches = {"TORCH_HOME": str(Path(torch.hub.get_dir()).parent), "TRITON_HOME": str(Path.home())}
        caches |= {"XDG_CACHE_HOME": str(Path.home() / ".cache"), "PYTHONUSERBASE": site.getuserbase()}
        token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}  # Keeps other local users out.
        quiet = {"HOME": home, "RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
        with _environment(**{**caches, **token, **os.environ, **quiet}):
            yield


@contextmanager
def connected(address: str | None, count: int | None, threads: int | None, use_gpus: bool) -> Iterator[Workers]:
    """Join the cluster at `address`, or start a private one. Ray reads its settings on import, so that happens here."""
    with private_environment() if address is None else _environment(RAY_USAGE_STATS_ENABLED="0"):
        import ray

        options: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
        try:
            if address is None:
                gpus, cores = torch.cuda.device_count() * use_gpus, torch.get_num_threads()
                count = count or gpus or min(cores, MAX_DEFAULT_WORKERS)
                threads = threads or max(1, cores // count)
                options |= {"num_cpus": count * threads, "num_gpus": gpus, "object_store_memory": OBJECT_STORE}
                ray.init("local", include_dashboard=False, _node_ip_address="127.0.0.1", **options)
                yield Workers(threads, min(count * threads, max(cores, threads)), _share(gpus, count), count)
                return
            try:
                if (place := urlsplit(f"//{address}")).port:  # Ray would go on trying for ten minutes.
                    socket.create_connection((place.hostname, place.port), CONNECT_TIMEOUT).close()
                ray.init(address, **options)
            except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
                raise InputError(
                    f"The Ray cluster at {address} cannot be joined: {str(error).splitlines()[0]}"
                ) from None
            gpus = int(ray.cluster_resources().get("GPU", 0)) * use_gpus
            nodes = [node["Resources"] for node in ray.nodes() if node["Alive"] and "CPU" in node["Resources"]]
            sizes = [int(node["CPU"] // node.get("GPU", 1)) for node in nodes if not gpus or "GPU" in node]
            if threads and sizes and threads > max(sizes):
                raise InputError(f"--threads {threads} is more than any machine of the cluster offers a worker.")
            threads = threads or max(1, min([*sizes, CLUSTER_THREADS]))
            yield Workers(threads, threads, _share(gpus, count or gpus), count)
        finally:
            ray.shutdown()


def _share(gpus: int, workers: int) -> float:
    return 1 / -(-workers // gpus) if gpus else 0
