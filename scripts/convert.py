"""Convert the three splits that `fetch` found."""

from pathlib import Path

from .datasets import get_dataset
from .steps import Sources, run_plugin, run_step, split_words


def convert(sources_path: Path, output_dir: Path, options: str = "") -> None:
    """Run `reliable-ner convert` on each split, with the data set's options and the user's."""
    sources = Sources.read(sources_path)
    dataset = get_dataset(sources.dataset, sources.lang)
    own_options = [
        f"--{word.removeprefix('--')}" for word in split_words(options, "convert_options")
    ]
    for split, name in sources.files.items():
        source, output = Path(name), output_dir / f"{split}.spacy"
        print(f"\n{split}: {source}", flush=True)
        # Of two values for one option, the later counts.
        arguments = ["--lang", sources.lang, *dataset.convert_options, *own_options]
        run_plugin("convert", source, output, *arguments)


if __name__ == "__main__":
    run_step(convert)
