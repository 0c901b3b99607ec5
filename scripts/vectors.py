"""Train or import word vectors in the data set's language."""

from pathlib import Path

from spacy_reliable_ner.errors import InputError

from .datasets import get_dataset
from .steps import run_plugin, run_step


def vectors(output_dir: Path, source: str = "", dataset: str = "sample", lang: str = "") -> None:
    """Run `reliable-ner vectors` into a folder that is named for the language."""
    if not source:
        raise InputError(
            "Name a corpus or a file of vectors: "
            "spacy project run vectors . --vars.vectors_source FILE"
        )
    lang = get_dataset(dataset, lang).lang
    run_plugin("vectors", Path(source).expanduser(), output_dir / lang, "--lang", lang)
    print(f"To train with them: spacy project run all . --vars.vectors {output_dir / lang}")


if __name__ == "__main__":
    run_step(vectors)
