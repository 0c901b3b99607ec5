"""Refusing a GPU that the installed libraries cannot drive together."""

import os

import torch
from thinc import compat
from thinc.api import get_torch_default_device

from ...errors import InputError


def check_device() -> None:
    """Raise an error if torch cannot work with thinc's current device."""
    kind, version = get_torch_default_device().type, torch.__version__
    # thinc calls `toDlpack`, whose capsules have a version from CuPy 14 on.
    if kind == "cuda" and compat.cupy_version.major >= 14 and version < "2.9":
        raise InputError(
            f"torch {version} cannot read the arrays of CuPy {compat.cupy_version}. "
            "Install torch 2.9 or later, or CuPy 13."
        )
    if kind == "mps" and version < "2.10" and os.environ.get("PYTORCH_ENABLE_MPS_FALLBACK") != "1":
        raise InputError(
            f"torch {version} has no embedding_bag for Apple's GPUs. Install torch 2.10 or later, "
            "or use the CPU."
        )
