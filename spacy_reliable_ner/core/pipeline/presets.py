"""The training configs. The files in configs/ are written from these."""

import copy
from typing import Any

from spacy import util
from spacy.language import DEFAULT_CONFIG_PATH
from thinc.api import Config

from ...errors import InputError
from ...tokenizing import tokenizer_config
from ..transformers import preset as transformer
from .schedules import REFERENCE_STEPS, fit_schedule

NESTED_KEY = "sc"


def _falling_rate(start: float, compound: float) -> dict[str, Any]:
    """Unlike a linear decay, this does not depend on how long the training is set to be."""
    return {
        "@schedules": "compounding.v1",
        "start": start,
        "stop": start / 20,
        "compound": compound,
    }


def _linear_rate(start: float) -> dict[str, Any]:
    return {
        "@schedules": "warmup_linear.v1",
        "initial_rate": start,
        "warmup_steps": 0,
    }


def _corpus(path: str) -> dict[str, Any]:
    return {"@readers": "spacy_reliable_ner.Corpus.v1", "path": path}


_SENTENCE_LEVEL = {"model.document_mentions": 0, "model.corpus_mentions": 0}
_ATTENTION = {"model.corpus_mentions": 5, "model.corpus_vote": 0.0}
# The papers have none of this project's additions.
_PAPERS = {
    "model.word_width": 100,
    "model.hidden_width": 100,
    "model.tune_vectors": True,
    "model.table_rows": 30000,
    "model.table_min_count": 1,
    "model.spelling_features": False,
    "model.label_counts": False,
    "model.layout_features": False,
    "model.feature_dropout": 0.0,
    "model.cloze_weight": 0.0,
    "model.share_tags": False,
    "leave_out": False,
    "name_dropout": 0.0,
    "case_augmentation": 0.0,
    "reference_sentences": 0.0,
    "average_decay": 0.0,
    "corpora.train.gold_segmentation": True,
    "corpora.dev.gold_segmentation": True,
    "training.dropout": 0.5,
    "training.patience": 0,
    "training.max_steps": 0,
    "training.optimizer.L2": 0.0,
}

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "fast": {
        **_SENTENCE_LEVEL,
        "model.word_width": 64,
        "model.hidden_width": 64,
        "model.char_filters": 32,
    },
    "transformer": transformer.PRESET,
    "lin2019": {
        **_PAPERS,
        **_SENTENCE_LEVEL,
        "model.char_embedding_width": 50,
        "model.char_filters": 50,
        "model.char_width": 50,
        "training.max_epochs": 20,
        # Shuffled sentences, about 20 at a time.
        "corpora.train": {
            "@readers": "spacy.Corpus.v1",
            "path": "${paths.train}",
            "gold_preproc": True,
        },
        "training.batcher.size": 300,
        "training.optimizer.learn_rate": _linear_rate(0.001),
        "training.max_steps": 73000,
    },
    "zhang2018": {
        **_PAPERS,
        **_ATTENTION,
        "model.char_embedding_width": 25,
        "model.char_filters": 25,
        "model.char_width": 75,
        "model.word_gate": "none",
        "model.context_gates": False,
        "model.signals": False,
        "model.skip_common_words": False,
        "model.evidence_width": 0,
        "model.upper_width": 100,
        "model.replace_scores": True,
        "match": "exact",
        "other_topics": False,
        "first_phase_epochs": 50,
        "first_phase_steps": 1_000_000,  # The first phase is then half of the steps.
        "training.max_steps": 4800,
        "training.batcher": {"@batchers": "spacy.batch_by_sequence.v1", "size": 1},
        "training.optimizer.learn_rate": _linear_rate(0.003),
    },
}


def make_config(
    lang: str,
    *,
    preset: str = "default",
    vectors: str | None = None,
    words: int | None = None,
    terms: str | None = None,
    text: str | None = None,
    nested: bool = False,
    word_pieces: str | None = None,
    start_from: str | None = None,
    encoder: str | None = None,
) -> Config:
    """A complete config, which needs only the paths of the corpora.

    words: the size of the training corpus, to fit the schedule to.
    encoder: the `transformer` preset's Hugging Face model, if not the language's own.
    """
    if preset not in PRESETS:
        raise InputError(f"There is no preset '{preset}'. Choose from {', '.join(PRESETS)}.")
    if preset == "transformer" and not util.is_package("spacy-transformers"):
        raise InputError('The transformer preset needs the extra: pip install ".[transformers]"')
    if encoder and preset != "transformer":
        raise InputError(f"The preset '{preset}' has no encoder. Choose the preset 'transformer'.")
    config: dict[str, Any] = {
        "paths": {
            "train": None,
            "dev": None,
            "vectors": vectors,
            "terms": terms,
            "init_tok2vec": None,
        },
        "system": {},
        "nlp": {"lang": lang, "pipeline": ["reliable_ner"], "tokenizer": tokenizer_config(lang)},
        "components": {
            "reliable_ner": {
                "factory": "reliable_ner",
                "model": {"@architectures": "spacy_reliable_ner.Tagger.v1"},
            }
        },
        "initialize": {"components": {"reliable_ner": {"counts": None, "terms": "${paths.terms}"}}},
        "corpora": {"train": _corpus("${paths.train}"), "dev": _corpus("${paths.dev}")},
        "training": {
            "dropout": 0.35,
            "patience": 2400,
            "max_steps": REFERENCE_STEPS,
            "eval_frequency": 400,
            "batcher": {
                "@batchers": "spacy_reliable_ner.batch_by_pieces.v1",
                "size": 400,
                "tolerance": 0.2,
                "discard_oversize": False,
            },
            "logger": {"@loggers": "spacy_reliable_ner.Logger.v1", "progress_bar": "train"},
            "before_to_disk": {"@callbacks": "spacy_reliable_ner.without_text.v1"},
            "score_weights": {"final_f": 1.0, "ents_f": 0.0},
            "optimizer": {
                "@optimizers": "Adam.v1",
                "L2": 0.2,
                "grad_clip": 5.0,
                "use_averages": False,
                "learn_rate": _falling_rate(0.004, 0.9997),
            },
        },
    }
    apply_settings(config, PRESETS[preset])
    if preset == "transformer":
        model = config["components"]["transformer"]["model"]
        model["name"] = encoder or transformer.ENCODERS.get(lang, transformer.ENCODERS["xx"])
    if "warmup_steps" in (rate := config["training"]["optimizer"]["learn_rate"]):
        # Not as a variable, which `nlp.resume_training` cannot read.
        rate["total_steps"] = config["training"]["max_steps"]
    if text is not None:
        reader = {"@readers": "spacy_reliable_ner.Text.v1", "path": "${paths.text}"}
        indexed = {"paths.text": text, "initialize.components.reliable_ner.text": reader}
        apply_settings(config, indexed)
        if (model := config["components"]["reliable_ner"]["model"]).get("corpus_mentions") == 0:
            del model["corpus_mentions"]
    if word_pieces is not None:
        apply_settings(config, {"initialize.components.reliable_ner.word_pieces": word_pieces})
    if start_from is not None:
        if text is None or preset == "transformer":
            raise InputError(
                "--start-from needs unlabelled text of your own kind, given with --text, and a "
                "preset with no transformer."
            )
        start = {"pipeline": start_from, "text": "${paths.text}"}
        config["initialize"]["after_init"] = {
            "@callbacks": "spacy_reliable_ner.start_from.v1"
        } | start
    if nested:
        shown = {f"training.score_weights.spans_{NESTED_KEY}_{score}": 0.0 for score in "pr"}
        apply_settings(config, {"spans_key": NESTED_KEY, **shown})
    merged = util.load_config(DEFAULT_CONFIG_PATH).merge(Config(config, is_interpolated=False))
    filled = util.load_model_from_config(merged, auto_fill=True, validate=False).config
    if words is None:
        return filled
    return fit_schedule(filled, words, reference_steps=filled["training"]["max_steps"])


def apply_settings(config: dict[str, Any], settings: dict[str, Any]) -> None:
    """Set dotted keys. One that starts with no section of the config is the tagger's setting."""
    for key, value in settings.items():
        *parents, last = key.split(".")
        section = (
            config if parents and parents[0] in config else config["components"]["reliable_ner"]
        )
        for parent in parents:
            section = section[parent]
        section[last] = copy.deepcopy(value)
