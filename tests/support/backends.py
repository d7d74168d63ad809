"""Having a device served by other kernels than its own: Triton's interpreter, gsplat's stand-in, or a fake GPU."""

from splatcore.kernels import devices


def serve(monkeypatch, device_type, name):
    best = devices.best_backend
    monkeypatch.setattr(devices, "best_backend", lambda kind: name if kind == device_type else best(kind))
