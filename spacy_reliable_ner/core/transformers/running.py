"""Running a Hugging Face model over windows of word pieces, in torch."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch

from .wordpieces import WINDOW, PieceReader, Row, by_size


def quick_precision(device: torch.device, wanted: bool = True) -> AbstractContextManager:
    """Compute in bfloat16 if the device has it natively. Emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16) if wanted and native else nullcontext()


def run_windows(
    model: Any, output: str, reader: PieceReader, rows: Sequence[Row]
) -> list[torch.Tensor]:
    """The named output of the model for each window, as (marked pieces, width) in float32."""
    sizes = [len(reader.marked(row)) for row in rows]
    padding = getattr(model.config, "pad_token_id", None) or 0
    results: dict[int, torch.Tensor] = {}
    for batch in by_size(sizes, 8 * WINDOW):
        arrays = reader.padded([rows[number] for number in batch], padding)
        ids, mask = (torch.from_numpy(array).to(model.device) for array in arrays)
        values = model(input_ids=ids, attention_mask=mask, return_dict=True)[output].float()
        results.update(zip(batch, values, strict=True))
    return [results[number][:size] for number, size in enumerate(sizes)]
