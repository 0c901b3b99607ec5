"""Write the config to train with, and the digests of the files that it names."""

from pathlib import Path
from typing import Any

from confection import Config, ConfigValidationError
from spacy import util
from spacy.cli._util import parse_config_overrides

from spacy_reliable_ner.core.pipeline.presets import PRESETS, make_config
from spacy_reliable_ner.errors import InputError
from spacy_reliable_ner.io.atomic import atomic_path

from .steps import Sources, digest, run_step, split_words, write_json

SAMPLE_STEPS = 800  # 20 epochs, which is enough for the sample and keeps the first run short


def configure(
    sources_path: Path,
    output_dir: Path,
    config: str = "default",
    vectors: str = "",
    overrides: str = "",
) -> None:
    """Write config.cfg and inputs.json into `output_dir`."""
    sources = Sources.read(sources_path)
    settings: dict[str, Any] = {"nlp.lang": sources.lang}
    if vectors:
        vectors = _find_vectors(vectors)
        settings |= {"paths.vectors": vectors, "initialize.vectors": "${paths.vectors}"}
    if sources.dataset == "sample" and config in PRESETS:
        settings["training.max_steps"] = SAMPLE_STEPS
    settings |= _parse_overrides(overrides)
    output = output_dir / "config.cfg"
    try:
        text = _config_text(config, sources.lang, vectors, output)
        result = util.load_config_from_str(text, overrides=settings, interpolate=False)
        resolved = result.interpolate()
    except ConfigValidationError as error:
        raise InputError(f"Check --vars.config and --vars.overrides.{error}") from error
    inputs = _digest_inputs(resolved)
    with atomic_path(output) as scratch:
        result.to_disk(scratch)
    write_json(output_dir / "inputs.json", {"plugin": sources.digests["plugin"], **inputs})
    used = resolved.get("initialize", {}).get("vectors") or "none"
    print(f"Wrote {output} (config: {config}, language: {result['nlp']['lang']}, vectors: {used}).")


def _config_text(name: str, lang: str, vectors: str, output: Path) -> str:
    if name in PRESETS:
        return make_config(lang, preset=name, vectors=vectors or None).to_str(interpolate=False)
    path = Path(name).expanduser()
    if path.resolve() == output.resolve():
        raise InputError(f"This step rewrites {output}. Give --vars.config a copy of it.")
    if not path.is_file():
        raise InputError(
            f"--vars.config {name} is neither a file nor one of the presets: {', '.join(PRESETS)}."
        )
    return path.read_text(encoding="utf-8")


def _find_vectors(name: str) -> str:
    if util.is_package(name):
        return name
    path = Path(name).expanduser()
    if not (path / "config.cfg").is_file():
        raise InputError(
            f"--vars.vectors {name} is neither an installed spaCy pipeline nor the folder of one. "
            "Install it with `spacy download`, or make one from a corpus or a file of vectors "
            "with `spacy project run vectors . --vars.vectors_source FILE`."
        )
    return str(path)


def _parse_overrides(text: str) -> dict[str, Any]:
    arguments = []
    for word in split_words(text, "overrides"):
        name, equals, value = word.removeprefix("--").partition("=")
        if not equals or "." not in name:
            raise InputError(
                f"--vars.overrides has '{word}'. Write each as SECTION.NAME=VALUE, without dashes: "
                '--vars.overrides "training.max_steps=500 system.seed=1"'
            )
        if name in ("paths.train", "paths.dev"):
            raise InputError(f"The data set decides {name}. Use --vars.dataset custom.")
        arguments += [f"--{name}", value]
    return parse_config_overrides(arguments)


def _digest_inputs(config: Config) -> dict[str, str]:
    """Digest what [paths] and [initialize] name, such as vectors and counts."""
    inputs = {}
    sections = {name: config.get(name, {}) for name in ("paths", "initialize")}
    for keys, value in util.walk_dict(sections):
        if keys in (["paths", "train"], ["paths", "dev"]):
            continue
        if not value or not isinstance(value, str) or value in inputs:
            continue
        if keys[-1] == "vectors" and util.is_package(value):
            inputs[value] = str(util.get_package_version(value))
        elif Path(value).exists():
            inputs[value] = digest(Path(value))
    return inputs


if __name__ == "__main__":
    run_step(configure)
