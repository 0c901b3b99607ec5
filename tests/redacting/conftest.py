import socket
from pathlib import Path

import pytest
import spacy

NAMES = {"Tobias Okafor": "PER", "Ada Okafor": "PER", "Zoë Brandt": "PER", "Oslo": "LOC"}


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    """Any use of the network fails the test, even if the caller swallows the error."""
    pytest.importorskip("presidio_analyzer")
    calls = []

    def refuse(*arguments, **keywords):
        calls.append(arguments)
        raise OSError("no network")

    for name in ("getaddrinfo", "gethostbyname", "create_connection"):
        monkeypatch.setattr(socket, name, refuse)
    for name in ("connect", "connect_ex", "sendto"):
        monkeypatch.setattr(socket.socket, name, refuse)
    monkeypatch.chdir(tmp_path)
    yield
    assert not calls


@pytest.fixture(scope="session")
def ruler():
    """Finds only the full names, exactly as NAMES spells them."""
    nlp = spacy.blank("en")
    patterns = [{"label": label, "pattern": name} for name, label in NAMES.items()]
    nlp.add_pipe("entity_ruler").add_patterns(patterns)
    return nlp


@pytest.fixture(scope="session")
def ruler_path(ruler, tmp_path_factory):
    ruler.to_disk(path := tmp_path_factory.mktemp("ruler"))
    return path


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in Path(folder).rglob("*") if p.is_file()}
