"""What projecting the vectors saves, and what it costs in F1.

    python -m benchmarks.small

Each pipeline is loaded and run in a process of its own, once more without the `transformers` extra.
spaCy imports that if it is installed, though these pipelines do not need it.
"""

import json
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import spacy

from spacy_reliable_ner import compact, without_text
from spacy_reliable_ner.evaluation import evaluate

from . import common

RUNS = {"few-music-pieces": "crossner-music", "headline-nl-pieces": "nl"}
# It imports only what a service would, and prints its peak in kB. That needs Linux.
SERVE = """
import json, site, sys
site.addsitedir(sys.argv[2])
import spacy
sum(map(len, spacy.load(sys.argv[1]).pipe(json.load(sys.stdin))))
print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
"""


def peak(pipeline, texts, hidden=()):
    """In MB, with the installed packages but those whose names start with any of `hidden`."""
    with tempfile.TemporaryDirectory() as packages:
        for path in Path(sysconfig.get_path("purelib")).iterdir():
            if not path.name.startswith(hidden):
                Path(packages, path.name).symlink_to(path)
        command = [sys.executable, "-S", "-c", SERVE, pipeline, packages]
        return int(subprocess.check_output(command, input=json.dumps(texts).encode())) * 1024 / 1e6


def measure(nlp, test):
    with tempfile.TemporaryDirectory() as folder:
        without_text(nlp).to_disk(folder)
        size = sum(file.stat().st_size for file in Path(folder).rglob("*") if file.is_file())
        texts = [doc.text for doc in test]
        return {
            "f": evaluate(nlp, test)["ents_f"],  # This also leaves the compiled code in its cache.
            "disk_mb": size / 1e6,
            "memory_mb": peak(folder, texts, ("spacy_transformers", "transformers")),
            "with_extra_mb": peak(folder, texts),
        }


def main():
    results = {}
    for run, dataset in RUNS.items():
        nlp, test = spacy.load(common.model_path(run)), common.gold(dataset, "test")
        results[run] = {"whole": measure(nlp, test), "compact": measure(compact(nlp), test)}
        print(run, results[run], flush=True)
    common.save_result("small", {"runs": results})


if __name__ == "__main__":
    main()
