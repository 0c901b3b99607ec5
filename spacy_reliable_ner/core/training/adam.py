"""thinc's Adam as torch's fused kernel, which takes a tenth of the time."""

from typing import Any

from thinc.api import Optimizer
from torch import Tensor
from torch.optim.adamw import adamw

from ..nn.tagger import grown

Moments = dict[str, list[Tensor]]  # by a weight's name: both moments, and the number of steps


def is_plain_adam(sgd: Any) -> bool:
    """Whether `step_adam` can stand in for this optimizer. `nlp.rehearse` passes only settings."""
    if not isinstance(sgd, Optimizer):
        return sgd.b1 > 0 and sgd.b2 > 0
    decoupled = sgd.L2_is_weight_decay or not sgd.L2
    return type(sgd) is Optimizer and sgd.b1 > 0 and sgd.b2 > 0 and decoupled and not sgd.use_radam


def step_adam(optimizer: Any, weights: dict[str, Any], moments: Moments, rate_scale: float) -> None:
    """Apply the weights' gradients with the optimizer's settings, and update `moments`.

    The moments of a weight that has grown, as for a new label, grow with it.
    """
    for name, value in weights.items():
        if name not in moments or moments[name][0].shape != value.shape:
            empty = value.new_zeros((0,) * value.dim())
            *both, steps = moments.get(name, [empty, empty, value.new_zeros(())])
            moments[name] = [*(grown(each, value) for each in both), steps]
    firsts, seconds, steps = map(list, zip(*map(moments.__getitem__, weights), strict=True))
    adamw(
        [*weights.values()],
        [value.grad for value in weights.values()],
        firsts,
        seconds,
        [],
        steps,
        fused=True,
        amsgrad=False,
        maximize=False,
        lr=optimizer.learn_rate * rate_scale,
        beta1=optimizer.b1,
        beta2=optimizer.b2,
        eps=getattr(optimizer, "eps", 1e-8),
        weight_decay=getattr(optimizer, "L2", 0.0),
    )
