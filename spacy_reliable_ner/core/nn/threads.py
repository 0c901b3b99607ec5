"""Running the network on one thread and with no autocast, whatever the host program has set.

Its operations are small, so a second thread adds little. On a busy machine, threads that wait
for each other after every operation make it many times slower.
"""

import functools
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_host_settings: dict[int, int] = {}  # by the threads that are running the network now


@contextmanager
def one_thread() -> Iterator[None]:
    """A block in which torch has one thread and no autocast."""
    thread = threading.get_ident()
    if thread in _host_settings:
        yield
        return
    # A new thread inherits the 1 that another has set, so it asks the others as well.
    _host_settings[thread] = max(*_host_settings.copy().values(), torch.get_num_threads(), 1)
    torch.set_num_threads(1)
    try:
        with torch.autocast("cpu", enabled=False), torch.autocast("cuda", enabled=False):
            yield
    finally:
        torch.set_num_threads(_host_settings[thread])
        del _host_settings[thread]


@functools.cache
def make_forks_safe() -> None:
    """A forked child inherits torch's thread pool without its threads, and hangs in it."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=functools.partial(torch.set_num_threads, 1))
        os.register_at_fork(after_in_child=_host_settings.clear)
