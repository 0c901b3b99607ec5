"""Applying a thinc optimizer's settings to the network, and averaging its weights."""

import copy
from typing import Any, TypeVar

import torch
from thinc.api import Optimizer, torch2xp, xp2torch
from torch import Tensor, nn

M = TypeVar("M", bound=nn.Module)


class Stepper:
    """Updates one network.

    Plain Adam runs as torch's fused AdamW with the thinc optimizer's current settings,
    which takes a tenth of the time. Any other optimizer is called tensor by tensor.
    Either way, `grad_clip` limits the norm of the whole gradient.
    """

    def __init__(self, network: nn.Module) -> None:
        self.network = network
        self.parameters = [value for value in network.parameters() if value.requires_grad]
        self._adam: torch.optim.AdamW | None = None
        self._steps = 0
        self._averages: list[Tensor] | None = None

    @torch.no_grad()
    def step(self, sgd: Any, *, rate_scale: float, average_decay: float) -> None:
        if clip := getattr(sgd, "grad_clip", 5.0):
            torch.nn.utils.clip_grad_norm_(self.parameters, clip)
        if _is_plain_adam(sgd):
            if self._adam is None:
                self._adam = torch.optim.AdamW(self.parameters, fused=True)
            self._adam.param_groups[0].update(
                lr=sgd.learn_rate * rate_scale,
                betas=(sgd.b1, sgd.b2),
                eps=getattr(sgd, "eps", 1e-8),
                weight_decay=getattr(sgd, "L2", 0.0),
            )
            self._adam.step()
        elif not isinstance(sgd, Optimizer):
            for value in self.parameters:
                if value.grad is not None:
                    value.sub_(value.grad, alpha=sgd.learn_rate * rate_scale)
        else:
            for number, value in enumerate(self.parameters):
                if value.grad is not None:
                    key = id(self.network), f"{number} {list(value.shape)}"
                    arrays: tuple[Any, Any] = torch2xp(value.data), torch2xp(value.grad)
                    value.copy_(xp2torch(sgd(key, *arrays, lr_scale=rate_scale)[0]))
        self.network.zero_grad(set_to_none=True)

        self._steps += 1
        if average_decay and self._averages is None:
            self._averages = [value.detach().clone() for value in self.parameters]
        elif self._averages is not None:
            # Early on, the average follows about the last tenth of the steps.
            decay = min(average_decay, self._steps / (self._steps + 9))
            torch._foreach_lerp_(self._averages, list[Tensor](self.parameters), 1 - decay)

    def averaged(self, part: M) -> M:
        """A copy of a part of the network, with its weights' averages."""
        pairs = zip(self.parameters, self._averages or self.parameters, strict=True)
        memo = {id(live): nn.Parameter(average.detach().clone()) for live, average in pairs}
        return copy.deepcopy(part, memo)


def _is_plain_adam(sgd: Any) -> bool:
    if not isinstance(sgd, Optimizer):
        # `nlp.rehearse` passes a function that only carries the optimizer's settings.
        return sgd.b1 > 0 and sgd.b2 > 0
    decoupled = sgd.L2_is_weight_decay or not sgd.L2
    return type(sgd) is Optimizer and sgd.b1 > 0 and sgd.b2 > 0 and decoupled and not sgd.use_radam
