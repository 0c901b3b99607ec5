"""Running a task over chunks on a pool of Ray actors. Call it inside `connect_to_ray`.

This process reads the input, so the other nodes need not see it. Ray itself retries nothing.
"""

from collections.abc import Callable, Generator, Iterable
from typing import Any

import ray
from ray.exceptions import OutOfMemoryError, RayActorError, RayError, RayTaskError

from ..errors import InputError
from .texts import AnyRecord

_CHUNKS_AHEAD_PER_WORKER = 4
_MAX_FATAL_RECORDS = 3  # in one chunk. With more, the records are hardly the cause.
_DIED = object()


class RayEngine:
    """Runs a task on Ray actors, and replaces one that dies."""

    def __init__(self, worker_count: int | None, *, use_gpu: bool, can_grow: bool) -> None:
        resource = "GPU" if use_gpu else "CPU"
        available = int(ray.cluster_resources().get(resource, 0))
        self._worker_count = worker_count or available
        self._actor_class = ray.remote(num_cpus=1, num_gpus=int(use_gpu))(_Actor)
        if not self._worker_count or (self._worker_count > available and not can_grow):
            raise InputError(
                f"Each worker needs a {resource}, and Ray has {available}. Lower --workers, or "
                "give it with the --ray-address of a cluster that adds nodes on demand."
            )

    def map(self, task: Callable, chunks: Iterable[list[AnyRecord]]) -> Generator[Any, None, None]:
        """Yield the task's result for each chunk, in order, reading only a little ahead."""
        shared = ray.put(task)
        workers = [_Worker(self._actor_class, shared) for _ in range(self._worker_count)]
        # Each begins with an empty chunk, so none gets real work until it has a node and a model.
        running: dict[Any, Any] = {worker.submit([]): (worker, -1, []) for worker in workers}
        idle: list[_Worker] = []
        finished: dict[int, Any] = {}
        chunks = iter(chunks)
        upcoming, sent, taken = next(chunks, None), 0, 0
        try:
            while upcoming or taken < sent:
                if upcoming and idle and sent - taken < _CHUNKS_AHEAD_PER_WORKER * len(workers):
                    worker = idle.pop()
                    running[worker.submit(upcoming)] = worker, sent, upcoming
                    upcoming, sent = next(chunks, None), sent + 1
                    continue
                [call], _ = ray.wait(list(running))
                worker, number, chunk = running.pop(call)
                result = worker.result(call)
                finished[number] = worker.rescue(chunk) if result is _DIED else result
                idle.append(worker)
                while taken in finished:
                    yield finished.pop(taken)
                    taken += 1
        finally:
            for worker in workers:
                ray.kill(worker.actor)


class _Actor:
    def __init__(self, task: Callable) -> None:
        self._task = task

    def run(self, *arguments: Any) -> Any:
        return self._task(*arguments)


class _Worker:
    """An actor, and its successors when it dies."""

    def __init__(self, actor_class: Any, task: ray.ObjectRef) -> None:
        self._start = lambda: actor_class.remote(task)
        self.actor = self._start()

    def submit(self, chunk: list[AnyRecord], fatal: tuple[int, ...] = ()) -> ray.ObjectRef:
        return self.actor.run.remote(chunk, fatal)

    def result(self, call: ray.ObjectRef) -> Any:
        try:
            return ray.get(call)
        except RayError as error:
            if isinstance(error, RayTaskError) and isinstance(error.cause, InputError):
                raise InputError(str(error.cause)) from None  # without Ray's traceback
            if not isinstance(error, RayActorError | OutOfMemoryError):
                raise InputError(f"Ray could not finish the job. {error}") from error
        ray.kill(self.actor)
        self.actor = self._start()
        return _DIED

    def rescue(self, chunk: list[AnyRecord]) -> Any:
        """Try again. If that worker dies too, leave out the records that kill one alone."""
        if (result := self.result(self.submit(chunk))) is not _DIED:
            return result
        fatal: tuple[int, ...] = ()
        for position, record in enumerate(chunk):
            if len(fatal) <= _MAX_FATAL_RECORDS and self.result(self.submit([record])) is _DIED:
                fatal += (position,)
        if 0 < len(fatal) <= _MAX_FATAL_RECORDS:
            result = self.result(self.submit(chunk, fatal))
        if result is _DIED:
            doing = f"on the records from {chunk[0].location}" if chunk else "loading the pipeline"
            raise InputError(
                f"Ray's workers keep dying {doing}. If memory ran out, lower --workers, or give "
                "--restart with a lower --chunk-size."
            )
        return result
