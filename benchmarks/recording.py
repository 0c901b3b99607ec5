"""How much longer tagging takes when it records supporting sentences.

    python -m benchmarks.recording

The difference is smaller than a machine's drift, so each batch is tagged both ways in turn,
from raw text, and its quickest time each way counts.
"""

import spacy
import torch
from threadpoolctl import threadpool_limits

from . import common
from .speed import timed

REPEATS = 7


def main():
    torch.set_num_threads(1)
    threadpool_limits(1)
    nlp = spacy.load(common.model_path("headline-nl-default"))
    seconds = {True: 0.0, False: 0.0}
    for texts in spacy.util.minibatch([doc.text for doc in common.gold("nl", "dev")], 15):
        times = {True: [], False: []}
        for recording in (True, False) * REPEATS:
            nlp.get_pipe("reliable_ner").record_evidence = recording
            times[recording].append(timed(lambda texts=texts: list(nlp.pipe(texts)))[1])
        for recording, each in times.items():
            seconds[recording] += min(each)
    result = {"seconds_on": seconds[True], "seconds_off": seconds[False]}
    print(result)
    common.save_result("recording", result)


if __name__ == "__main__":
    main()
