"""Resuming: whenever a run stops, the next one must give the uninterrupted output."""

import os
from functools import partial
from itertools import count
from pathlib import Path
from unittest.mock import patch

import pytest

from spacy_reliable_ner.bulk import journal
from spacy_reliable_ner.bulk.job import TagJob
from spacy_reliable_ner.errors import InputError
from tests.bulk.support import (
    expected_row,
    make_rows,
    read_rows,
    save_ruler,
    stop_in_write,
    tag,
    tag_in_new_process,
    to_lines,
    write_rows,
)

ROWS = [*make_rows(5), {"text": "RAISE"}, *make_rows(9)[5:]]
EXPECTED = [expected_row(row) for row in ROWS if row["text"] != "RAISE"]


@pytest.fixture
def job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_rows(tmp_path / "in.jsonl", ROWS)
    return [save_ruler(tmp_path), "in.jsonl", "out.jsonl", "--chunk-size", "40"]


@pytest.mark.parametrize("output", ["out.jsonl", "out.spacy"])
def test_a_stop_in_any_write_loses_and_repeats_nothing(job, output):
    job[2] = output
    summary = tag(*job).stderr.splitlines()[-1]
    whole = Path(output).read_bytes()
    for write in count():
        Path(output).write_text("earlier")
        if not stop_in_write(write, *job):
            break
        assert Path(output).read_text() == "earlier"
        result = tag(*job)
        assert Path(output).read_bytes() == whole
        assert result.exit_code == 3 and result.stderr.splitlines()[-1] == summary
        assert result.stderr.count("in.jsonl, line 6") == 1
        assert ("Resuming" in result.stderr) == (write > 0)
        assert not Path(f"{output}.unfinished").exists()
    assert write >= 3


@pytest.mark.skipif(os.name == "nt", reason="needs SIGKILL")
def test_a_killed_process_is_resumed(job, tmp_path):
    rows = [*make_rows(20), {"text": "DIE in Oslo"}, *make_rows(5)]
    write_rows(tmp_path / "in.jsonl", rows)
    (tmp_path / "armed").touch()
    killed = tag_in_new_process(*job)
    assert killed.returncode == -9 and not Path("out.jsonl").exists()
    assert "Resuming after" in tag(*job).stderr
    assert read_rows(tmp_path / "out.jsonl") == list(map(expected_row, rows))


def replace_in(path, old, new):
    path, times = Path(path), os.stat(path)
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))


@pytest.mark.parametrize(
    "change, cause",
    [
        (lambda job: replace_in("in.jsonl", '"id": 8', '"id": 9'), "the input changed"),
        (lambda job: replace_in(job[0] / "entity_ruler/patterns.jsonl", "LOC", "GPE"), "the model"),
        (lambda job: job.extend(["--chunk-size", "41"]), "--chunk-size changed"),
        (lambda job: job.extend(["--encoding", "latin-1"]), "--encoding changed"),
        (lambda job: os.truncate("out.jsonl.unfinished/journal-2.sqlite", 5000), "damaged"),
        (lambda job: Path("out.jsonl.unfinished/journal-2.sqlite").write_text("x" * 99), "damaged"),
    ],
)
def test_a_changed_job_is_refused_until_restarted(job, tmp_path, change, cause):
    assert stop_in_write(1, *job)
    change(job)
    with pytest.raises(InputError, match=f"{cause}.*--restart"):
        tag(*job)
    assert not Path("out.jsonl").exists()
    assert "Resuming" not in tag(*job, "--restart").stderr
    assert [row["text"] for row in read_rows(tmp_path / "out.jsonl")] == [
        row["text"] for row in EXPECTED
    ]


def test_standard_input_resumes_if_it_begins_the_same(job, tmp_path):
    job[1] = "-"
    assert stop_in_write(1, *job, stdin=to_lines(ROWS))
    for other in (ROWS[1:], []):
        with pytest.raises(InputError, match="the input changed"):
            tag(*job, stdin=to_lines(other))
    assert "Resuming" in tag(*job, stdin=to_lines(ROWS)).stderr
    assert read_rows(tmp_path / "out.jsonl") == EXPECTED


@pytest.mark.parametrize("options", [[], ["--restart"]])
def test_two_runs_cannot_share_an_output(job, tmp_path, options):
    with journal.open_journal(tmp_path / "out.jsonl"), pytest.raises(InputError, match="Another"):
        tag(*job, *options)


def test_a_folder_that_is_not_a_journal_is_left_alone(job):
    Path("out.jsonl.unfinished").mkdir()
    Path("out.jsonl.unfinished/mine").touch()
    with pytest.raises(InputError, match="in the way"):
        tag(*job)
    assert os.listdir("out.jsonl.unfinished") == ["mine"]


def test_a_job_resumes_under_a_release_that_words_its_reports_otherwise(job, tmp_path):
    Path("in.jsonl").write_text("[]\n" + to_lines(ROWS))
    with patch("spacy_reliable_ner.bulk.reading._row_problem") as problem:
        problem.side_effect = lambda row, key: None if row else "was worded so"
        assert stop_in_write(1, *job)
    with journal.open_journal(tmp_path / "out.jsonl") as saved:
        saved.append(saved.fingerprint() | {"the installed software": ["0.0.1", "3.0.0"]})
    assert "Resuming" in tag(*job).stderr
    assert read_rows(tmp_path / "out.jsonl") == EXPECTED


def test_a_job_from_before_mail_was_read_resumes_with_the_files_that_it_had(job, tmp_path):
    (folder := tmp_path / "in").mkdir()
    for name in ("a.txt", "b.eml", "c.txt"):
        (folder / name).write_text("From: Zoë\nMessage-ID: <1>\n\nOslo")
    arguments = job[0], folder, tmp_path / "old.jsonl", "--chunk-size", 1
    with patch("spacy_reliable_ner.cli.tag.TagJob", partial(TagJob, plain_only=True)):
        assert stop_in_write(1, *arguments)
    assert "Resuming after 1 records" in tag(*arguments).stderr
    assert [row["id"] for row in read_rows(arguments[2])] == ["a.txt", "c.txt"]
