"""The Ray engine on one real, private Ray instance."""

import ipaddress
import json
import os

import pytest

from spacy_reliable_ner.bulk.ray_instance import connect_to_ray
from spacy_reliable_ner.errors import InputError
from tests.bulk.support import (
    expected_row,
    make_rows,
    sample_rows,
    save_ruler,
    tag,
    tag_in_new_process,
    to_lines,
    write_rows,
)

ray = pytest.importorskip("ray")
psutil = pytest.importorskip("psutil")  # Ray brings its own copy.


@pytest.fixture(scope="module", autouse=True)
def instance():
    with connect_to_ray(None, cpu_count=2):
        yield


def test_a_killed_worker_changes_nothing(tmp_path):
    rows = [*make_rows(40), {"text": "DIE in Oslo"}, {"text": "PRINT Zoë"}, *make_rows(40)]
    model = save_ruler(tmp_path)
    (tmp_path / "armed").touch()
    stdin = to_lines([*rows, {"text": "RAISE"}])
    result = tag(model, "-", "-", "--chunk-size", 100, "--engine", "ray", stdin=stdin)
    assert not (tmp_path / "armed").exists()
    assert list(map(json.loads, result.stdout.splitlines())) == list(map(expected_row, rows))
    assert result.exit_code == 3 and "stdin, line 83: cannot be tagged" in result.stderr
    loads = (tmp_path / "loads").read_text().split()
    assert 2 <= len(loads) == len(set(loads)) <= 3  # Two workers, and the dead one's successor.
    assert str(os.getpid()) not in loads


def test_two_passes_on_a_given_cluster_equal_the_local_engine(trained_path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # Not the folder that the workers started in.
    write_rows(tmp_path / "in.jsonl", sample_rows())
    options = ["--collection", "--evidence", "--chunk-size", 1500]
    tag(trained_path, "in.jsonl", "local.jsonl", *options)
    options += ["--engine", "ray", "--ray-address", ray.get_runtime_context().gcs_address]
    result = tag_in_new_process(trained_path, "in.jsonl", "-", *options, "--workers", 2)
    local = (tmp_path / "local.jsonl").read_bytes()
    assert result.returncode == 0 and result.stdout == local
    assert b'"level": "corpus", "doc_id": "row-' in local


def test_the_instance_keeps_to_loopback():
    assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]
    assert os.environ["RAY_USAGE_STATS_ENABLED"] == "0"
    addresses = []
    for process in psutil.Process().children(recursive=True):
        try:
            # The dashboard's process is the one that would query cloud metadata addresses.
            assert not any(word.endswith("dashboard.py") for word in process.cmdline())
            addresses += [c.laddr.ip for c in process.net_connections("inet")]
        except psutil.NoSuchProcess:
            continue
    assert addresses
    assert all(ipaddress.ip_address(a.removeprefix("::ffff:")).is_loopback for a in addresses)


def test_unusable_settings_are_refused(tmp_path):
    job = [save_ruler(tmp_path), "-", "-", "--engine", "ray"]
    with pytest.raises(InputError, match="needs a CPU, and Ray has 2"):
        tag(*job, "--workers", 3)
    with pytest.raises(InputError, match="from inside the cluster"):
        tag(*job, "--ray-address", f"ray://{ray.get_runtime_context().gcs_address}")
