"""A stand-in for a GPU: tensors that hold CPU data but obey another device's rules.

Mixing them with CPU tensors, or asking them for NumPy arrays, fails as it would with CUDA, and each
operation that would make the host wait for the device is recorded.
"""

import torch
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only

from splatcore.kernels.backend import Backend

REMOTE = torch.device("meta")
TAKE_CPU_INDICES = {"index", "index_put", "index_put_", "_index_put_impl_"}
WAIT = {"_local_scalar_dense", "nonzero", "_unique2", "masked_select", "equal", "isin", "_linalg_check_errors"}


class Remote(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, data):
        layout = {"strides": data.stride(), "storage_offset": data.storage_offset(), "dtype": data.dtype}
        tensor = torch.Tensor._make_wrapper_subclass(cls, data.shape, device=REMOTE, **layout)
        tensor.local = data
        return tensor

    @classmethod
    def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
        return Rules().__torch_dispatch__(function, types, args, kwargs)


class Rules(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.waits = []

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        name, options = function.overloadpacket.__name__, dict(kwargs or {})
        tensors = [leaf for leaf in tree_leaves((args, options)) if isinstance(leaf, torch.Tensor)]
        remote = any(isinstance(tensor, Remote) for tensor in tensors)
        target = options.get("device") or (REMOTE if remote else None)
        if not remote and target != REMOTE:
            return function(*args, **options)

        checked = [args[0], *args[2:3]] if name in TAKE_CPU_INDICES else tensors
        strays = [t for t in checked if isinstance(t, torch.Tensor) and not isinstance(t, Remote) and t.dim()]
        if name in ("_to_copy", "copy_"):
            if (strays and not options.get("non_blocking")) or target != REMOTE:
                self.waits.append(name)
        elif strays or (name in TAKE_CPU_INDICES and not isinstance(args[0], Remote)):
            raise RuntimeError(f"{name} mixes devices")
        elif name in WAIT or (
            name in TAKE_CPU_INDICES and any(t is not None and t.dtype == torch.bool for t in args[1])
        ):
            self.waits.append(name)

        if "device" in options:
            options["device"] = torch.device("cpu")
        result = function(*local(args), **local(options))
        if target != REMOTE or result is None:
            return result
        return return_and_correct_aliasing(function, args, kwargs or {}, tree_map_only(torch.Tensor, Remote, result))


def local(values):
    return tree_map_only(Remote, lambda tensor: tensor.local, values)


def on_remote(kernel):
    """Run a kernel on the data of tensors that must all be remote."""

    def run(*arguments, **options):
        assert all(isinstance(leaf, Remote) for leaf in tree_leaves(arguments) if isinstance(leaf, torch.Tensor))
        with _disable_current_modes():
            return tree_map_only(torch.Tensor, Remote, kernel(*local(arguments), **options))

    return run


def remote_backend(backend):
    kernels = (backend.blend, backend.blend_gradients, backend.l1_ssim, backend.adam_rows)
    return Backend(*map(on_remote, kernels), lambda *program: on_remote(backend.fuse(*program)))
