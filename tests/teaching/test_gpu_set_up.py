"""What `distill` decides from the device and the libraries' versions. No GPU takes part."""

from contextlib import nullcontext

import pytest
import torch
from torch.torch_version import TorchVersion

from spacy_reliable_ner.core.training import devices
from spacy_reliable_ner.core.transformers import running
from spacy_reliable_ner.errors import InputError


@pytest.mark.parametrize(
    "kind, cupy, version, message",
    [
        ("cuda", "14.0", "2.8.0+cu128", "torch 2.9 or later, or CuPy 13"),
        ("cuda", "13.6", "2.8.0+cu128", None),
        ("cuda", "14.0", "2.10.0+cu128", None),
        ("mps", "0", "2.9.1", "torch 2.10 or later"),
        ("mps", "0", "2.10.0", None),
        ("cpu", "14.0", "2.6.0", None),
    ],
)
def test_libraries_that_cannot_share_a_gpu_are_refused(monkeypatch, kind, cupy, version, message):
    monkeypatch.setattr(devices, "get_torch_default_device", lambda: torch.device(kind))
    monkeypatch.setattr(devices.compat, "cupy_version", devices.compat.Version(cupy))
    monkeypatch.setattr(torch, "__version__", TorchVersion(version))
    monkeypatch.delenv("PYTORCH_ENABLE_MPS_FALLBACK", raising=False)
    with pytest.raises(InputError, match=message) if message else nullcontext():
        devices.check_device()


@pytest.mark.parametrize("native", [False, True])
def test_the_precision_follows_the_models_device(monkeypatch, native):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: not native)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: native)
    monkeypatch.setattr(torch, "autocast", lambda kind, dtype: nullcontext(kind))
    with (
        running.quick_precision(torch.device("cuda")) as on_gpu,
        running.quick_precision(torch.device("cpu")) as on_cpu,
    ):
        assert (on_gpu, on_cpu) == (("cuda", None) if native else (None, "cpu"))
