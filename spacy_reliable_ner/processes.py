"""Making `nlp.pipe(n_process=...)` safe."""

import functools
import os

import torch


@functools.cache
def make_forks_safe() -> None:
    """A forked child inherits torch's thread pool without its threads, and hangs in it."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=functools.partial(torch.set_num_threads, 1))
