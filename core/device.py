"""Choosing where torch computes."""

import torch

from .errors import IDATLabError, check_choice
from .text import listing

DEVICES = ("auto", "cuda", "mps", "cpu")


def available_devices() -> list[str]:
    """The devices of this machine, best first."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    return [name for name, found in present.items() if found]


def choose_device(name: str) -> torch.device:
    check_choice("device", name, DEVICES)
    available = available_devices()
    if name != "auto" and name not in available:
        raise IDATLabError(f"This machine has no {name.upper()} device. Choose {listing(['auto', *available])}.")
    return torch.device(available[0] if name == "auto" else name)
