"""The Ray engine on one real, private Ray instance."""

import ipaddress
import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from spacy_reliable_ner.bulk.ray_instance import connect_to_ray, own_home
from spacy_reliable_ner.bulk.texts import BadRecord
from spacy_reliable_ner.errors import InputError
from tests.bulk.support import (
    TROUBLES,
    expected_row,
    make_rows,
    sample_rows,
    save_ruler,
    tag,
    tag_in_new_process,
    to_lines,
    write_rows,
)
from tests.release.support import run

pytestmark = [
    pytest.mark.corpus_attention,
    pytest.mark.skipif(not find_spec("ray"), reason="needs the extra"),
]

# The call with which Ray's head describes its cluster. A look-up fails before it is made.
DESCRIBE_CLUSTER = """
import os
from ray._common.usage import usage_lib
usage_lib.requests = usage_lib.get_cloud_from_metadata_requests = None
path = os.path.expanduser("~/ray_bootstrap_config.yaml")
assert usage_lib.get_cluster_config_to_report(path).cloud_provider == "local"
"""


@pytest.fixture(scope="module")
def ray(tmp_path_factory):
    # No instance starts with a Ray that would query the cloud metadata addresses.
    head = (
        Path(find_spec("ray").origin).parent / "dashboard/modules/usage_stats/usage_stats_head.py"
    )
    assert 'os.path.expanduser("~/ray_bootstrap_config.yaml")' in head.read_text("utf-8")
    with own_home(tmp_path_factory.mktemp("home")):
        subprocess.run([sys.executable, "-c", DESCRIBE_CLUSTER], check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_worker_niceness", "0")  # At Ray's 15, other tests starve the workers.
        with connect_to_ray(None, cpu_count=2):
            yield sys.modules["ray"]


def test_a_pipe_is_tagged_by_a_worker_with_the_users_home(ray, tmp_path):
    rows = [*make_rows(20), {"text": "PRINT Zoë HOME"}, *make_rows(20)]
    job = [save_ruler(tmp_path), "-", "-", "--chunk-size", 100, "--engine", "ray", "--workers", 1]
    result = tag(*job, stdin=to_lines([*rows, {"text": "RAISE"}]))
    assert list(map(json.loads, result.stdout.splitlines())) == list(map(expected_row, rows))
    assert result.exit_code == 3 and "stdin, line 42: cannot be tagged" in result.stderr
    [loader] = (tmp_path / "loads").read_text().split()
    assert loader != str(os.getpid())
    assert (tmp_path / "home").read_text() == str(Path.home())


def test_a_killed_worker_changes_nothing_and_a_fatal_record_is_left_out(ray, tmp_path, request):
    from spacy_reliable_ner.bulk import ray_engine

    # Sent by value, the actors start without importing spaCy and torch.
    ray.cloudpickle.register_pickle_by_value(ray_engine)
    request.addfinalizer(lambda: ray.cloudpickle.unregister_pickle_by_value(ray_engine))
    (armed := tmp_path / "armed").touch()
    read = []

    def task(chunk, fatal):
        kept = [number for position, number in enumerate(chunk) if position not in fatal]
        if 3 in kept and armed.exists():
            armed.unlink()
            os._exit(1)
        if 31 in kept:
            os._exit(1)
        return kept

    def chunks():
        for number in range(0, 60, 2):
            read.append(number)
            yield [number, number + 1]

    found = []
    for result in ray_engine.RayEngine(2, use_gpu=False, can_grow=False).map(task, chunks()):
        found += result
        assert len(read) <= len(found) / 2 + 10
    assert found == [number for number in range(60) if number != 31] and not armed.exists()


@pytest.mark.parametrize(
    ("dies", "runs", "message"),
    [
        (lambda chunk: True, 2, "keep dying loading the pipeline"),
        (lambda chunk: len(chunk) > 1, 1 + 2 + 9, "keep dying on the records from line 0"),
        (lambda chunk: len(chunk) > 0, 1 + 2 + 4, "keep dying on the records from line 0"),
    ],
    ids=["loading", "the chunk", "every record"],
)
def test_retries_are_limited(ray, monkeypatch, dies, runs, message):
    """With stand-ins for the actors, as a real one takes seconds to start."""
    from spacy_reliable_ner.bulk import ray_engine

    calls = []

    def submit(worker, chunk, fatal=()):
        calls.append(chunk)
        return ray.put(chunk)

    def result(worker, call):
        return ray_engine._DIED if dies(ray.get(call)) else "done"

    monkeypatch.setattr(ray_engine._Worker, "submit", submit)
    monkeypatch.setattr(ray_engine._Worker, "result", result)
    chunk = [BadRecord(f"line {number}", "") for number in range(9)]
    with pytest.raises(InputError, match=message):
        list(ray_engine.RayEngine(1, use_gpu=False, can_grow=False).map(len, [chunk]))
    assert len(calls) == runs


def test_two_passes_on_a_given_cluster_equal_the_local_engine(
    ray, trained_path, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)  # Not the folder that the workers started in.
    write_rows(tmp_path / "in.jsonl", sample_rows())
    options = ["--collection", "--evidence", "--chunk-size", 1500]
    tag(trained_path, "in.jsonl", "local.jsonl", *options)
    options += ["--engine", "ray", "--ray-address", ray.get_runtime_context().gcs_address]
    result = tag_in_new_process(trained_path, "in.jsonl", "-", *options, "--workers", 1)
    local = (tmp_path / "local.jsonl").read_bytes()
    assert result.returncode == 0 and result.stdout == local
    assert b'"level": "corpus", "doc_id": "row-' in local


def test_redact_runs_on_it_too(ray, tmp_path):
    pytest.importorskip("presidio_analyzer")
    job = ["redact", save_ruler(tmp_path), "-", "-", "--code", TROUBLES, "--engine", "ray"]
    rows = [{"text": "Zoë: z@x.example"}, {"text": "RAISE"}, {"text": "ZOE in Oslo"}]
    result = run(*job, "--workers", 1, stdin=to_lines(rows), status=3)
    assert result.stdout == to_lines(
        [{"text": "[PER-1]: [EMAIL-1]"}, {"text": "[PER-1] in [LOC-1]"}]
    )
    assert "line 2: cannot be tagged (RuntimeError)" in result.stderr


def test_the_instance_keeps_to_loopback(ray):
    import psutil  # Ray brings its own copy.

    assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]
    addresses, heads = [], []
    for process in psutil.Process().children(recursive=True):
        try:
            if any(word.endswith("dashboard.py") for word in process.cmdline()):
                heads.append(process.environ())
            addresses += [c.laddr.ip for c in process.net_connections("inet")]
        except psutil.NoSuchProcess:
            continue
    [head] = heads
    assert Path(head["HOME"], "ray_bootstrap_config.yaml").exists()
    assert head["RAY_USAGE_STATS_ENABLED"] == "0"
    assert addresses
    assert all(ipaddress.ip_address(a.removeprefix("::ffff:")).is_loopback for a in addresses)


def test_unusable_settings_are_refused(ray, tmp_path):
    job = [save_ruler(tmp_path), "-", "-", "--engine", "ray"]
    with pytest.raises(InputError, match="needs a CPU, and Ray has 2"):
        tag(*job, "--workers", 3)
    with pytest.raises(InputError, match="from inside the cluster"):
        tag(*job, "--ray-address", f"ray://{ray.get_runtime_context().gcs_address}")
    with pytest.raises(InputError, match="^--evidence needs a reliable_ner component"):
        tag(*job, "--workers", 1, "--evidence", stdin="Oslo")
