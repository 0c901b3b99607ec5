"""A trained pipeline's scores and sources in meta.json, which `spacy package` makes a card of."""

import json
from pathlib import Path
from typing import Any

from spacy import util
from spacy.language import Language
from thinc.api import Config


def describe(
    nlp: Language, config: Config, report: dict[str, Any], teacher: str | Path | None
) -> None:
    """Put the report's scores, and the models that `config` learnt from, into `nlp.meta`."""
    initialize = config.interpolate()["initialize"]
    used = {
        "word vectors": initialize["vectors"],
        **hub_models(config),
        "pretraining labels": (initialize["after_init"] or {}).get("pipeline"),
        "teacher": teacher,
    }
    nlp.meta["sources"] = [_source(role, str(name)) for role, name in used.items() if name]
    nlp.meta["performance"] = {key: report[key] for key in report if key.startswith("ents_")}
    nlp.meta["scored_on"] = {key: report["data"][key] for key in ("tokens", "entities")}
    nlp.meta["notes"] = f"The scores are from raw text, on {report['held_out']}."
    if initialize["vectors"] and not nlp.vocab.vectors.size:
        nlp.meta["notes"] += " The word vectors are stored inside the reliable_ner component."


def previous_scores(pipeline: Path) -> dict[str, Any] | None:
    """The F1 that `describe` gave a saved pipeline, and the size of the data behind it."""
    meta = json.loads(path.read_bytes()) if (path := pipeline / "meta.json").is_file() else {}
    return meta.get("scored_on") and meta["scored_on"] | {"f": meta["performance"]["ents_f"]}


def hub_models(config: Config) -> dict[str, str | None]:
    """The Hugging Face models that a config names, by their role."""
    settings, models = config.interpolate(), {}
    for name, component in settings["components"].items():
        if component.get("factory") == "transformer":
            models["encoder"] = component["model"].get("name")
        elif component.get("factory") == "reliable_ner":
            tables = settings["initialize"]["components"].get(name, {})
            models["word pieces"] = tables.get("word_pieces")
    return models


def _source(role: str, name: str) -> dict[str, str]:
    """A spaCy pipeline goes by the name in its own meta.json. No local folder is named."""
    path = util.get_package_path(name) if util.is_package(name) else Path(name)
    if not (path / "meta.json").is_file():
        return {"name": f"{'A local model' if path.exists() else name} ({role})"}
    meta = json.loads((path / "meta.json").read_bytes())
    credit = {key: meta[key] for key in ("author", "url", "license") if meta.get(key)}
    return {"name": f"{meta['lang']}_{meta['name']} {meta['version']} ({role})", **credit}
