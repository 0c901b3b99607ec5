"""Pretraining a tagger on what another pipeline finds in unlabelled text (`--start-from`)."""

from collections.abc import Callable
from pathlib import Path

from spacy import registry, util
from spacy.language import Language
from thinc.api import Config
from tqdm import tqdm

from ..bulk.reading import read_texts
from ..core.pipeline.component import ReliableNER
from ..core.pipeline.fitting import fit
from ..core.pipeline.presets import apply_settings, make_config
from ..core.pipeline.schedules import fit_schedule, steps_for
from ..core.runtime.model import tok2vec_of
from ..core.runtime.predictor import Predictor
from ..core.words.inputs import CHAR_ROWS
from ..errors import InputError
from .pipelines import load_pipeline
from .sampling import sample
from .stages import digest, digest_content

MAX_WORDS = 250_000
_TABLE, _CHARACTERS = "encoder.words.table.weight", "encoder.words.characters.embedding.weight"
# The weights that belong to a label, or to a word's place in the table.
_OWN = ("output.", "crf.", "mark_weight", "term_weight", "tag_weight", "label_weight", "side.cloze")
_latest: dict[str, Predictor] = {}  # by the digest of its inputs, so that folds can share it


@registry.callbacks("spacy_reliable_ner.start_from.v1")
def start_from(
    pipeline: str, text: str | Path, max_words: int = MAX_WORDS
) -> Callable[[Language], Language]:
    """A callback for `[initialize.after_init]` that pretrains each reliable_ner component."""

    def after_init(nlp: Language) -> Language:
        for name, tagger in nlp.pipeline:
            if isinstance(tagger, ReliableNER):
                if tok2vec_of(tagger.model) is not None:
                    raise InputError(
                        f"'{name}' has a tok2vec layer, so it cannot start from {pipeline}. Remove "
                        "one of model.tok2vec and [initialize.after_init]."
                    )
                config = _same_network(nlp.config.interpolate(), name)
                sources = (
                    pipeline,
                    text,
                    *config["initialize"]["components"]["reliable_ner"].values(),
                )
                vectors = (table := tagger.predictor.words.vectors) and table.fingerprint
                key = digest(config, list(map(digest_content, sources)), vectors, max_words)
                if key not in _latest:
                    _latest.clear()
                    _latest[key] = _learn(config, nlp, pipeline, text, max(max_words, 1))
                take_weights(tagger, _latest[key])
                util.fix_random_seed(config["system"]["seed"])  # The same draws if it was cached.
        return nlp

    return after_init


def _same_network(theirs: Config, name: str) -> Config:
    config = make_config(theirs["nlp"]["lang"], vectors=theirs["initialize"]["vectors"])
    tables = theirs["initialize"]["components"].get(name, {})
    settings = {
        "model": theirs["components"][name]["model"],
        "system.seed": theirs["training"]["seed"] or 0,
        "training.batcher": {"@batchers": "spacy_reliable_ner.batch_by_passages.v1", "size": 400},
        "nlp.tokenizer": theirs["nlp"]["tokenizer"],
        "initialize.tokenizer": theirs["initialize"]["tokenizer"],
        "initialize.components.reliable_ner": {k: tables.get(k) for k in ("counts", "word_pieces")},
    }
    apply_settings(config, settings)
    return config


def _learn(
    config: Config, nlp: Language, pipeline: str, text: str | Path, max_words: int
) -> Predictor:
    passages = sample((record.text for record in read_texts(text)), max_words, ())
    labelled = load_pipeline(pipeline, "--start-from").pipe(passages, batch_size=64)
    docs = list(tqdm(labelled, "Labelling the text", len(passages), disable=None))
    if not any(doc.ents for doc in docs):
        raise InputError(f"{pipeline} finds no name in {text}. Give other text or another start.")
    words = sum(map(len, docs))
    config = fit_schedule(config, words, round(steps_for(words) / 2))
    start = fit(config, docs, "Pretraining", vocab=nlp.vocab)
    return start.get_pipe("reliable_ner").predictor  # type: ignore[attr-defined]


def take_weights(tagger: ReliableNER, start: Predictor) -> None:
    """Copy all weights but those of the labels. A word that both have keeps its table row."""
    from ..core.training.wrapper import shim_of  # It needs torch, and spaCy imports this module.

    ours = shim_of(tagger.model).network.state_dict()
    theirs = {name: ours[_TABLE].new_tensor(v) for name, v in start.network.weights.items()}
    for name in ours.keys() & theirs.keys() - {_TABLE}:
        if not any(part in name for part in _OWN):
            shared = tuple(map(slice, map(min, ours[name].shape, theirs[name].shape)))
            if name == _CHARACTERS:  # Each corpus has its own alphabet after these.
                shared = (slice(CHAR_ROWS),)
            ours[name][shared] = theirs[name][shared]
    own, other = tagger.predictor.words.lexicon, start.words.lexicon
    rows = other.table_rows[[other.rows.get(form, 0) for form in own.rows]]
    wanted = own.table_rows[list(own.rows.values())]
    ours[_TABLE][wanted[wanted > 0].tolist()] = theirs[_TABLE][rows[wanted > 0].tolist()]
