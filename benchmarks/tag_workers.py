"""Time `reliable-ner tag` with 1 and 2 workers, on the local engine and on Ray.

    python benchmarks/tag_workers.py MODEL INPUT [--repeats 3] [-- TAG_OPTIONS]

Each run is a whole command, so its time includes starting Python and Ray and loading the model.
A run on one short record measures that start-up. Prints JSON, with the fastest of the repeats.
"""

import argparse
import hashlib
import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

WORKER_OPTIONS = {"local": "--n-process", "ray": "--workers"}


def time_command(model: str, source: Path, output: Path, options: list[str]) -> float:
    command = [sys.executable, "-m", "spacy_reliable_ner", "tag", model, str(source), str(output)]
    start = time.perf_counter()
    result = subprocess.run([*command, *options], capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"tag {' '.join(options)} ended with status {result.returncode}:\n{result.stderr}")
    return time.perf_counter() - start


def measure(arguments: argparse.Namespace, options: list[str], folder: Path) -> dict[str, Any]:
    output = folder / "tagged.jsonl"
    short = folder / "short.txt"
    short.write_text("One short record.")
    repeats = range(arguments.repeats)
    startup = min(time_command(arguments.model, short, output, options) for _ in repeats)
    seconds = min(time_command(arguments.model, arguments.input, output, options) for _ in repeats)
    with output.open("rb") as rows:
        words = sum(len(json.loads(row)["text"].split()) for row in rows)
        rows.seek(0)
        digest = hashlib.file_digest(rows, "sha256").hexdigest()
    return {
        "seconds": round(seconds, 2),
        "startup_seconds": round(startup, 2),
        "whitespace_words": words,
        "words_per_second": round(words / seconds),
        "output_sha256": digest,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model")
    parser.add_argument("input", type=Path)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--engines", nargs="+", choices=WORKER_OPTIONS, default=[*WORKER_OPTIONS])
    cut = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    arguments = parser.parse_args(sys.argv[1:cut])
    tag_options = sys.argv[cut + 1 :]
    runs = []
    with tempfile.TemporaryDirectory() as folder:
        for engine in arguments.engines:
            for workers in (1, 2):
                print(f"Timing {engine} with {workers}", file=sys.stderr)
                options = ["--engine", engine, WORKER_OPTIONS[engine], str(workers), *tag_options]
                figures = measure(arguments, options, Path(folder))
                runs.append({"engine": engine, "workers": workers, **figures})
    report = {
        "model": arguments.model,
        "input": str(arguments.input),
        "options": tag_options,
        "machine": {"platform": platform.platform(), "cores": os.cpu_count()},
        "runs": runs,
        "outputs_identical": len({run["output_sha256"] for run in runs}) == 1,
    }
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
