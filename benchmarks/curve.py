"""A training logger that records the learning curve against processor time."""

import json
import sys
import time
from pathlib import Path

import spacy


@spacy.registry.loggers("benchmarks.CurveLogger.v1")
def curve_logger(path: str):
    """Write one JSON line for each evaluation. Seconds count from the start of the process."""

    def setup(nlp, stdout=sys.stdout, stderr=sys.stderr):
        file = Path(path).open("w")  # noqa: SIM115

        def log_step(info):
            if info is not None:
                row = {
                    "step": info["step"],
                    "epoch": info["epoch"],
                    "words": info["words"],
                    "cpu_seconds": round(time.process_time(), 1),
                    "loss": round(float(sum(info["losses"].values())), 1),
                    "dev_f": round(100 * info["score"], 2),
                }
                print(json.dumps(row), file=file, flush=True)

        return log_step, file.close

    return setup
