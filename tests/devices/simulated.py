"""A second device on a CPU. It refuses to mix its tensors with the host's, and counts each wait for a result.

It must have a process of its own, since a backend cannot be unregistered. It says nothing of cuDNN or cuSPARSE.
"""

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_flatten, tree_map
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

from trainables.tensors.links import Links

NAME = "simulated"
_setup_privateuseone_for_python_backend(NAME)
torch.autograd.set_multithreading_enabled(False)
DEVICE, aten = torch.device(NAME, 0), torch.ops.aten
INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}  # their indices may be the host's
WAITING = {aten._local_scalar_dense, aten.nonzero, aten.masked_select, aten.equal, aten._unique2, aten.bincount}


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, held):
        layout = {"strides": held.stride(), "storage_offset": held.storage_offset(), "dtype": held.dtype}
        tensor = torch.Tensor._make_wrapper_subclass(cls, held.shape, device=DEVICE, **layout)
        tensor.held = held
        return tensor

    @classmethod
    def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
        raise AssertionError(f"{function} ran outside the simulation")

    def tolist(self):
        return self.cpu().tolist()


class Dispatch(TorchDispatchMode):
    waits = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        kwargs, kind = dict(kwargs or {}), function.overloadpacket
        tensors = [value for value in tree_flatten((args, kwargs))[0] if isinstance(value, torch.Tensor)]
        ours = [tensor for tensor in tensors if isinstance(tensor, OnDevice)]
        asked = kwargs.get("device")
        on_device = asked.type == NAME if asked is not None else bool(ours)
        if not ours and not on_device:
            return function(*args, **kwargs)
        may_mix = kind is aten.copy_ or (kind in INDEXING and isinstance(args[0], OnDevice))
        if ours and not may_mix and any(tensor.dim() and not isinstance(tensor, OnDevice) for tensor in tensors):
            raise RuntimeError(f"{function} was given tensors of two devices")
        if kind is aten.copy_:
            on_device = isinstance(args[0], OnDevice)
        by_mask = kind in INDEXING and any(index is not None and index.dtype == torch.bool for index in args[1])
        self.waits += kind in WAITING or by_mask or not on_device
        if asked is not None:
            kwargs["device"] = torch.device("cpu")
        held_args, held_kwargs = tree_map(lambda v: v.held if isinstance(v, OnDevice) else v, (args, kwargs))
        found = function(*held_args, **held_kwargs)
        if not on_device or found is None:
            return found
        found = tree_map(lambda value: OnDevice(value) if isinstance(value, torch.Tensor) else value, found)
        return return_and_correct_aliasing(function, args, kwargs, found)


class Constructors(TorchFunctionMode):
    """`torch.tensor` copies to a device below the dispatcher's modes, and the fused LSTM cell has no CPU kernel."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        if function in (torch.tensor, torch.as_tensor) and torch.device(kwargs.get("device") or "cpu").type == NAME:
            return function(*args, **kwargs | {"device": "cpu"}).to(DEVICE)
        if function is torch.Tensor.new_tensor and args[0].device.type == NAME:
            return torch.tensor(args[1], dtype=args[0].dtype).to(DEVICE)
        return function(*args, **kwargs)


def dense_dots(links, a, b):
    """The simulated device has no sparse layouts."""
    return (a[links.row] * b[links.column]).sum(1)


Links.dots = dense_dots
