"""The cache of machine code, on a package of one small kernel."""

import errno
import importlib
import sys
from pathlib import Path

import pytest
from numba.core import config

from spacy_reliable_ner.core.runtime import kernels, lanes, machine

KERNEL = """
from spacy_reliable_ner.core.decoding.compiling import compiled

from .middle import STEP


@compiled
def advance(x):
    return x + STEP
"""


@pytest.fixture
def package(tmp_path, monkeypatch):
    (folder := tmp_path / "small").mkdir()
    (folder / "kernel.py").write_text(KERNEL)
    (folder / "middle.py").write_text("from .last import STEP\n")
    (folder / "last.py").write_text("STEP = 1\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(config, "CACHE_DIR", "")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user"))
    return folder


def start(argument=10):
    """As a new process would: the kernel's result, and whether it had to be compiled."""
    try:
        kernel = importlib.import_module("small.kernel").advance
        return kernel(argument), bool(kernel.stats.cache_misses)
    finally:
        for name in ("small", "small.kernel", "small.middle", "small.last"):
            sys.modules.pop(name, None)


def refuse_writes(monkeypatch, code, under=""):
    write = Path.write_bytes

    def refuse(path, content):
        if str(path).startswith(str(under)):
            raise OSError(code, "refused")
        return write(path, content)

    monkeypatch.setattr(Path, "write_bytes", refuse)


def test_a_warm_cache_is_read_where_nothing_can_be_written(package, monkeypatch):
    assert start() == (11, True)
    refuse_writes(monkeypatch, errno.EROFS)
    assert start() == (11, False)
    assert start(0.5) == (1.5, True)


def test_a_read_only_package_keeps_its_code_in_the_users_folder(package, monkeypatch):
    refuse_writes(monkeypatch, errno.EACCES, under=package)
    assert [start(), start()] == [(11, True), (11, False)]


def test_a_full_disk_costs_only_time(package, monkeypatch):
    refuse_writes(monkeypatch, errno.ENOSPC)
    assert [start(), start()] == [(11, True), (11, True)]


def test_a_half_written_file_is_replaced(package):
    start()
    (path,) = (package / "__pycache__").iterdir()
    path.write_bytes(path.read_bytes()[:-100])
    assert [start(), start()] == [(11, True), (11, False)]


def test_an_edit_to_any_source_is_compiled(package):
    start()
    (package / "last.py").write_text("STEP = 2\n")
    assert [start(), start()] == [(12, True), (12, False)]


def test_the_networks_kernels_depend_on_their_lanes():
    for module in (kernels, lanes, machine):
        assert Path(module.__file__).read_bytes() in kernels.read._cache._stamp


def test_numbas_setting_chooses_the_folder(package, tmp_path, monkeypatch):
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path / "chosen"))
    assert [start(), start()] == [(11, True), (11, False)]
    assert len(list(tmp_path.rglob("*.bin"))) == len(list(tmp_path.glob("chosen/*/*.bin"))) == 1
