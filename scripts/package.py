"""Build a wheel of a trained pipeline, with no download."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from spacy.cli.package import package as write_source_package

from spacy_reliable_ner.errors import InputError
from spacy_reliable_ner.io.atomic import atomic_path

from .datasets import get_dataset
from .steps import Sources, run_step, write_json

# `spacy package --build wheel` would download setuptools into a new environment.
_BUILD_WHEEL = "from setuptools import build_meta; build_meta.build_wheel('dist')"


def package(sources_path: Path, model: Path, output_dir: Path, version: str = "0.1.0") -> None:
    """Write the wheel, with the data set's terms in its description."""
    sources = Sources.read(sources_path)
    dataset = get_dataset(sources.dataset, sources.lang)
    meta = json.loads((model / "meta.json").read_bytes())
    meta["name"] = f"reliable_ner_{sources.dataset.replace('-', '_')}"
    meta["version"] = version
    # A corpus's terms may cover a model that is trained on it.
    description = f"A reliable_ner name tagger, trained on the data set '{sources.dataset}'."
    meta["description"] = f"{description} {dataset.terms or dataset.caveat}".strip()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_json(folder / "meta.json", meta)
        write_source_package(
            model, folder, folder / "meta.json", create_sdist=False, require_parent=True
        )
        (setup,) = folder.glob("*/setup.py")
        build = subprocess.run(
            [sys.executable, "-c", _BUILD_WHEEL], cwd=setup.parent, capture_output=True, text=True
        )
        if build.returncode:
            raise InputError(
                f"Cannot build the wheel:\n{build.stderr[-2000:]}\n"
                f"Check --vars.version ({version}), and that setuptools is 70.1 or newer."
            )
        (wheel,) = setup.parent.glob("dist/*.whl")
        with atomic_path(output_dir / wheel.name) as scratch:
            shutil.move(wheel, scratch)
    print(f"Wrote {output_dir / wheel.name}")
    print(f'Install it with pip, then: spacy.load("{meta["lang"]}_{meta["name"]}")')


if __name__ == "__main__":
    run_step(package)
