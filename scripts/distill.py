"""Train the tagger with a teacher and unlabelled text."""

from pathlib import Path

from spacy_reliable_ner.errors import InputError

from .steps import run_plugin, run_step, split_words


def distill(
    corpus: Path,
    training: Path,
    text: str = "",
    teacher: str = "",
    options: str = "",
    gpu_id: int = -1,
) -> None:
    """Run `reliable-ner distill` on the project's config and corpus."""
    if not text:
        raise InputError("Name the unlabelled text: spacy project run teach . --vars.text FILE")
    arguments = [f"--{split}={corpus / split}.spacy" for split in ("train", "dev")]
    arguments += [f"--text={Path(text).expanduser()}", f"--gpu-id={gpu_id}"]
    if teacher:
        arguments.append(f"--teacher={Path(teacher).expanduser().as_posix()}")
    arguments += [f"--{w.removeprefix('--')}" for w in split_words(options, "distill_options")]
    run_plugin("distill", training / "config.cfg", training, *arguments)


if __name__ == "__main__":
    run_step(distill)
