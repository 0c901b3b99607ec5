"""What the commands that run a bulk job share: the engine, and how its workers get the model."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from spacy.language import Language
from spacy.util import import_file, is_package

from ..bulk.driver import ChunkMapper, PipelineSource
from ..bulk.fingerprints import digest_files, digest_model
from ..bulk.local_engine import LocalEngine
from ..bulk.ray_instance import connect_to_ray
from ..core.words.hub import HubModel
from ..errors import InputError
from .pipelines import is_hub_model, load_pipeline

BAD_RECORDS_STATUS = 3


class EngineName(StrEnum):
    """The values of --engine."""

    LOCAL = "local"
    RAY = "ray"


ModelArgument = Annotated[
    str,
    typer.Argument(help="A pipeline's folder or package name, or a Hugging Face token classifier."),
]
RestartOption = Annotated[
    bool, typer.Option("--restart", help="Discard an interrupted run instead of resuming it.")
]
EngineOption = Annotated[EngineName, typer.Option(help="What runs the job.")]
ProcessesOption = Annotated[
    int, typer.Option(min=-1, help="Local engine: processes, or -1 for one on each core.")
]
WorkersOption = Annotated[
    int | None, typer.Option(min=1, help="Ray engine: workers. Default: one on each CPU or GPU.")
]
RayAddressOption = Annotated[
    str | None,
    typer.Option(help="Ray engine: HOST:PORT or auto. Default: a private local instance."),
]
EngineGpuOption = Annotated[
    int, typer.Option(min=-1, help="The GPU, or -1 for none. On Ray, 0 gives each worker one.")
]
CodeOption = Annotated[
    Path | None,
    typer.Option(exists=True, dir_okay=False, help="A Python file that registers components."),
]


@dataclass(frozen=True)
class EngineChoice:
    """The options that choose an engine, checked against each other."""

    name: EngineName
    n_process: int
    workers: int | None
    ray_address: str | None
    gpu_id: int

    def __post_init__(self) -> None:
        if self.n_process == 0:
            raise InputError("--n-process 0: give 1 or more, or -1 for one process on each core.")
        if self.name is EngineName.LOCAL:
            if self.workers is not None or self.ray_address is not None:
                raise InputError(
                    "--workers and --ray-address need --engine ray. "
                    "The local engine has --n-process."
                )
        elif self.n_process != 1:
            raise InputError(
                "--n-process is for the local engine. With --engine ray, give --workers."
            )
        elif self.gpu_id > 0:
            raise InputError(
                f"--gpu-id {self.gpu_id}: Ray chooses each worker's GPU. Give --gpu-id 0."
            )

    @contextmanager
    def running(self) -> Iterator[ChunkMapper]:
        """Start the engine, and stop it at the end."""
        use_gpu = self.gpu_id >= 0
        # Nothing but the output may go down a pipe.
        with redirect_stdout(sys.stderr), _cleaning_up_when_ended():
            if self.name is EngineName.LOCAL:
                count = self.n_process if self.n_process > 0 else _core_count()
                yield LocalEngine(count, use_gpu=use_gpu)
                return
            with connect_to_ray(self.ray_address, self.workers):
                from ..bulk.ray_engine import RayEngine

                can_grow = self.ray_address is not None
                yield RayEngine(self.workers, use_gpu=use_gpu, can_grow=can_grow)


def locate_pipeline(model: str, gpu_id: int, code: Path | None) -> PipelineSource:
    """The same pipeline in every worker, whatever its working folder."""
    if not is_package(model):
        if Path(model).exists():
            model = os.path.abspath(model)
        else:  # Fail now, not in each worker. Of a model on the hub, this reads the config alone.
            (HubModel if is_hub_model(model) else load_pipeline)(model)
    code = code and code.resolve()
    return PipelineSource(partial(_load, model, gpu_id, code), partial(_digest, model, code), code)


@contextmanager
def _cleaning_up_when_ended() -> Iterator[None]:
    """Make SIGTERM and SIGHUP unwind the stack, so that copies of the input are removed."""
    is_main = threading.current_thread() is threading.main_thread()
    numbers = [n for n in signal.Signals if is_main and n.name in ("SIGTERM", "SIGHUP")]
    numbers = [n for n in numbers if signal.getsignal(n) == signal.SIG_DFL]  # nohup ignores one
    for number in numbers:
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _load(model: str, gpu_id: int, code: Path | None) -> Language:
    if code is not None:
        try:
            import_file("reliable_ner_user_code", code)
        except Exception as error:
            raise InputError(f"--code {code}: {type(error).__name__}: {error}") from error
    return load_pipeline(model, gpu_id)


def _digest(model: str, code: Path | None) -> str:
    is_on_hub = is_hub_model(model) and not Path(model).exists()
    digest = f"{model}@{HubModel(model).revision}" if is_on_hub else digest_model(model)
    return digest + (digest_files([code], code) if code else "")


def _core_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
