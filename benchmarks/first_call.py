"""Seconds from the start of a process to its first result, and its peak memory after 69,000 words.

    python -m benchmarks.first_call PIPELINE [--serving PYTHON]

`--serving` names the interpreter of an install for serving alone, to measure as well. A first
process warms the cache of machine code, as the build of an image would. Run it on a quiet machine.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

from . import common

REPEATS = 3
SERVICE = """
import json, re, sys, time
import spacy

nlp = spacy.load(sys.argv[1])
assert nlp("Jan Peeters woont in Gent. Daar werkt Peeters.").ents
first = time.time()
for doc in nlp.pipe(json.load(sys.stdin), batch_size=16):
    pass
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(json.dumps([first, int(peak) * 1024 / 1e6, sys.prefix]))
"""


def measure(python, pipeline, texts):
    rows = []
    for _ in range(1 + REPEATS):
        started, command = time.time(), [python, "-c", SERVICE, pipeline]
        output = subprocess.check_output(command, input=json.dumps(texts), text=True)
        first, peak, prefix = json.loads(output)
        rows.append((first - started, peak))
    seconds, peak = map(statistics.median, zip(*rows[1:], strict=True))
    size = sum(file.stat().st_size for file in Path(prefix, "lib").rglob("*") if file.is_file())
    return {"seconds": seconds, "peak_mb": peak, "installed_mb": size / 1e6}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pipeline")
    parser.add_argument("--serving")
    arguments = parser.parse_args()
    texts = [doc.text for doc in common.gold("nl", "test")]
    installs = {"full": sys.executable, "serving": arguments.serving}
    results = {n: measure(each, arguments.pipeline, texts) for n, each in installs.items() if each}
    print(results)
    common.save_result("first-call", {"installs": results})


if __name__ == "__main__":
    main()
