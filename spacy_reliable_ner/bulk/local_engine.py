"""Running a task over chunks on this machine."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any

from ..errors import InputError
from .tasks import BulkTask

_worker_task: Callable[[Any], Any]


class LocalEngine:
    """Runs a task in this process, or in a pool of worker processes."""

    def __init__(self, process_count: int, *, use_gpu: bool = False) -> None:
        self._process_count = process_count
        # A fork shares the pipeline that is loaded here. It is unsafe after CUDA, and on a Mac.
        self._forks = sys.platform == "linux" and not use_gpu

    def map(self, task: Callable, chunks: Iterable) -> Generator[Any, None, None]:
        """Yield the task's result for each chunk, in order, reading only a little ahead."""
        if self._process_count == 1:
            yield from map(task, chunks)
            return
        if self._forks and isinstance(task, BulkTask):
            task.warm_up()
        context: Any = multiprocessing.get_context("fork" if self._forks else "spawn")
        pool = ProcessPoolExecutor(self._process_count, context, _start_worker, (task,))
        running: deque[Future] = deque()
        try:
            for chunk in chunks:
                running.append(pool.submit(_run, chunk))
                while running and (running[0].done() or len(running) > 2 * self._process_count):
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        except BrokenProcessPool as error:
            raise InputError(
                "A worker process died. If memory ran out, lower --n-process."
            ) from error
        finally:
            pool.shutdown(cancel_futures=True)


def _start_worker(task: Callable[[Any], Any]) -> None:
    global _worker_task
    _worker_task = task
    gc.freeze()  # The collector would go through, and so copy, all that a fork shares.
    sys.stdout = sys.stderr  # Standard output may be carrying the rows.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # A fork inherits the parent's handler.
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """A worker would otherwise wait for ever, holding its model, after the parent is killed."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _run(chunk: Any) -> Any:
    return _worker_task(chunk)
