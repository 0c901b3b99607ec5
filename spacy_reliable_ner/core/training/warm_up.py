"""Getting past a warm-up schedule in a training loop that never steps it."""

from typing import Any

from thinc.api import Optimizer

_LONGEST_WARM_UP = 100_000  # steps
_SKIPPED = 0, "warm-up skipped"  # a key among the optimizer's own counts


def skip_stalled_warm_up(optimizer: Any, caller: int) -> None:
    """Move the optimizer's schedules on to the peak rate, if this is the caller's second step at
    a rate of 0. A warm-up starts at 0, and `spacy train` steps it, but `nlp.update` does not."""
    if not isinstance(optimizer, Optimizer) or optimizer.learn_rate:
        return
    optimizer.nr_update[key := (caller, "steps at rate 0")] += 1
    if optimizer.nr_update[key] != 2:
        return
    optimizer.nr_update[_SKIPPED] = 1
    for _ in range(_LONGEST_WARM_UP):
        before = optimizer.learn_rate
        optimizer.step_schedules()
        if optimizer.learn_rate <= before:
            break


def warm_up_was_skipped(optimizer: Optimizer) -> bool:
    """Whether `skip_stalled_warm_up` has left this optimizer at its peak rate."""
    return _SKIPPED in optimizer.nr_update
