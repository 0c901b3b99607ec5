"""Find or download a data set's three splits, and record where and what they are."""

from pathlib import Path

import spacy_reliable_ner
from spacy_reliable_ner.errors import InputError

from .datasets import CUSTOM, SPLITS, Dataset, get_dataset
from .download import download
from .steps import Sources, digest, run_step


def fetch(
    output: Path,
    dataset: str = "sample",
    data_dir: str = "",
    train: str = "",
    dev: str = "",
    test: str = "",
    lang: str = "",
) -> None:
    """Write the paths and digests of the three splits to `output`."""
    entry = get_dataset(dataset, lang)
    own_files = dict(zip(SPLITS, (train, dev, test), strict=True))
    print(f"Data set: {dataset} (language: {entry.lang}). {entry.terms or entry.caveat}".strip())
    if dataset == CUSTOM:
        files = {split: _own_file(split, name, data_dir) for split, name in own_files.items()}
    elif any(own_files.values()):
        raise InputError(
            f"--vars.train, --vars.dev and --vars.test do not apply to '{dataset}'. "
            "For your own files, add --vars.dataset custom."
        )
    else:
        folder = _folder(dataset, entry, data_dir)
        files = {split: _find(folder, split, entry.names[split]) for split in SPLITS}
    for split, path in files.items():
        print(f"  {split}: {path}")
    digests = {split: digest(path) for split, path in files.items()}
    digests["plugin"] = digest(Path(spacy_reliable_ner.__file__).parent)
    paths = {split: str(path) for split, path in files.items()}
    Sources(dataset, entry.lang, paths, digests).write(output)


def _own_file(split: str, name: str, data_dir: str) -> Path:
    if not name:
        raise InputError(
            f"The data set 'custom' needs --vars.{split}. To divide one file into three, "
            "use: reliable-ner convert INPUT OUTPUT.spacy --lang LANG --split 80,10,10"
        )
    path = Path(data_dir).expanduser() / Path(name).expanduser()
    if not path.exists():
        raise InputError(f"--vars.{split}: {path.absolute()} does not exist.")
    return path


def _folder(name: str, entry: Dataset, data_dir: str) -> Path:
    if data_dir:
        folder = Path(data_dir).expanduser()
        if not folder.is_dir():
            raise InputError(f"--vars.data_dir: {folder.absolute()} is not a folder.")
        # Copies differ in encoding and line ends, so no one checksum fits them.
        print(f"Using the files in {folder} as they are, with no checksum.")
        return folder
    if entry.bundled_folder:
        return Path(entry.bundled_folder)
    if not entry.downloads:
        raise InputError(
            f"'{name}' cannot be downloaded. Give the folder of your copy as --vars.data_dir."
        )
    folder = Path("downloads", name)
    for item in entry.downloads:
        download(item, folder)
    return folder


def _find(folder: Path, split: str, names: tuple[str, ...]) -> Path:
    for name in names:
        if (folder / name).exists():
            return folder / name
    raise InputError(
        f"{folder} has no {split} split. Looked for: {', '.join(names)}. "
        "Give the folder that holds it as --vars.data_dir."
    )


if __name__ == "__main__":
    run_step(fetch)
