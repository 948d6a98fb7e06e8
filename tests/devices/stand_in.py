"""A stand-in for a GPU. It answers to the name "mps" and computes on the CPU, but refuses what a GPU would.

A tensor on it is an ``OnStandIn``. While ``stand_in_for_mps`` is active, every call to torch passes through
``StandIn``, which checks the arguments, makes the call on the CPU, and marks the results.
"""

from contextlib import contextmanager
from unittest.mock import Mock, patch

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map_only

from core.methods.in_context.trained.pretrained import shipped
from core.methods.pretrained.weights import shipped_network

DEVICE = torch.device("mps")
_READ_AS_AN_ARRAY = (Tensor.numpy, Tensor.__array__)
_TAKE_BOTH_DEVICES = (Tensor.copy_, torch._has_compatible_shallow_copy_type)
_TAKE_HOST_INDICES = (Tensor.__getitem__, Tensor.__setitem__)


class OnStandIn(Tensor):
    """A tensor that counts as being on the device. It shares the storage and the gradient of the one that it wraps."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __deepcopy__(self, memo):
        duplicate = self.detach().clone().requires_grad_(self.requires_grad)
        duplicate.__dict__.update(self.__dict__)  # which says whether it is a parameter
        return duplicate


class StandIn(TorchFunctionMode):
    """The device's rules. It counts its ``operations``, and the times that its memory was released."""

    def __init__(self):
        super().__init__()
        self.operations = 0
        self.empty_cache = Mock()

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function == Tensor.device.__get__:
            return DEVICE if isinstance(args[0], OnStandIn) else function(*args)
        if function is torch._C._nn._parse_to:
            return function(*args, **kwargs)
        if function is Tensor.cpu:
            return _moved(args[0], to_device=False)
        if function is Tensor.to:
            return _to(*args, **kwargs)
        if kwargs.get("device") is not None:
            return _made(function, args, kwargs)

        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, Tensor)]
        if not any(isinstance(tensor, OnStandIn) for tensor in tensors):
            return function(*args, **kwargs)
        self.operations += 1
        _check(function, args, tensors)
        result = function(*args, **kwargs)
        if any(result is tensor for tensor in tensors):  # it was changed in place
            return result
        return tree_map_only(Tensor, _marked, result)


def _is_ours(device):
    return torch.device(device).type == DEVICE.type


def _made(function, args, kwargs):
    """The result of a function that is told on which device to make it."""
    if not _is_ours(kwargs["device"]):
        return function(*args, **kwargs)
    return _moved(function(*args, **kwargs | {"device": "cpu"}), to_device=True)


def _to(tensor, *args, **kwargs):
    device, dtype, *_ = torch._C._nn._parse_to(*args, **kwargs)
    to_device = isinstance(tensor, OnStandIn) if device is None else _is_ours(device)
    return _moved(tensor.to(dtype or tensor.dtype), to_device)


def _moved(tensor, to_device):
    """The tensor itself if it is there already, and else a copy."""
    if isinstance(tensor, OnStandIn) == to_device:
        return tensor
    return _marked(tensor.clone()) if to_device else tensor.clone()


def _marked(tensor):
    if tensor.dtype == torch.float64:
        raise TypeError("The stand-in has no float64.")
    return tensor if isinstance(tensor, OnStandIn) else tensor.as_subclass(OnStandIn)


def _check(function, args, tensors):
    """Refuse a call with some tensors on the device, if a GPU would refuse it or answer wrongly."""
    if function in _READ_AS_AN_ARRAY:
        raise TypeError("A tensor on the stand-in is no array. Call cpu() first.")
    if function is F.scaled_dot_product_attention and args[0].shape[-1] >= 64:
        raise RuntimeError("MPS's fused attention is wrong at this head size, in torch 2.11 and 2.12.")
    if function in _TAKE_BOTH_DEVICES:
        return
    on_host = [tensor for tensor in tensors if not isinstance(tensor, OnStandIn) and tensor.ndim > 0]
    if function in _TAKE_HOST_INDICES and isinstance(args[0], OnStandIn):
        on_host = [tensor for tensor in on_host if tensor.is_floating_point()]
    if on_host:
        raise RuntimeError(f"{function.__name__} was given tensors on the stand-in and on the host.")


@contextmanager
def stand_in_for_mps():
    """Inside the block, this machine's only GPU is the stand-in. It draws from the CPU's random stream."""
    stand_in = StandIn()
    mps_functions = {
        "empty_cache": stand_in.empty_cache,
        "current_allocated_memory": lambda: 0,
        "recommended_max_memory": lambda: 2**40,
        **{name: Mock() for name in ("synchronize", "manual_seed", "get_rng_state", "set_rng_state")},
    }
    with (
        patch.multiple(torch.mps, **mps_functions),
        patch("torch.backends.mps.is_available", lambda: True),
        patch("torch.cuda.is_available", lambda: False),
        # Otherwise a module that is moved keeps its parameters, which are of the host's class.
        patch("torch.__future__._overwrite_module_params_on_conversion", True),
        patch("core.support.device._faults", {}),
        _without_cached_networks(),
        stand_in,
    ):
        yield stand_in


@contextmanager
def _without_cached_networks():
    """Keep the shipped networks that are cached for a real MPS device apart from those for the stand-in."""
    shipped.cache_clear()
    shipped_network.cache_clear()
    try:
        yield
    finally:
        shipped.cache_clear()
        shipped_network.cache_clear()
