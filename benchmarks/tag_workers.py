"""Time `reliable-ner tag` with 1 and 2 workers, on the local engine and on Ray.

    python -m benchmarks.tag_workers

Each run is a whole command, so its time includes starting Python and Ray and loading the model.
A run on a short record for each worker measures that start-up, which the steady rate leaves out.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from . import common
from .speed import WARM_UP

WORKER_OPTIONS = {"local": "--n-process", "ray": "--workers"}
COPIES = 6  # of the Dutch training documents


def time_command(source, output, options):
    model = common.model_path("headline-nl-default")
    command = [sys.executable, "-m", "spacy_reliable_ner", "tag", model, source, output, *options]
    start = time.perf_counter()
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"tag {' '.join(options)} ended with status {result.returncode}:\n{result.stderr}")
    return time.perf_counter() - start


def main(folder):
    docs = common.gold("nl", "train") * COPIES
    source, short, output = (folder / name for name in ("in.jsonl", "short.jsonl", "out.jsonl"))
    source.write_text("".join(json.dumps({"text": doc.text}) + "\n" for doc in docs))
    short.write_text((json.dumps({"text": WARM_UP}) + "\n") * 2)
    time_command(short, output, [])  # numba compiles once for an installation, not for each job.
    runs, outputs = [], set()
    for engine, option in WORKER_OPTIONS.items():
        for workers in (1, 2):
            options = ["--engine", engine, option, str(workers)]
            row = {"engine": engine, "workers": workers}
            row["startup_seconds"] = time_command(short, output, [*options, "--chunk-size", "1"])
            row["seconds"] = time_command(source, output, options)
            steady = row["seconds"] - row["startup_seconds"]
            row["words_per_second"] = round(sum(map(len, docs)) / steady)
            print(row, flush=True)
            runs.append(row)
            outputs.add(output.read_bytes())
    if len(outputs) > 1:
        sys.exit("The runs' outputs differ.")
    common.save_result("tag-workers", {"runs": runs})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
