"""Before Python 3.11.5, possessive quantifiers and atomic groups match wrongly."""

import ast
import re

from tests.conftest import ROOT


def is_possessive(pattern):
    bare = re.sub(r"\[\^?\]?[^\]]*\]", "x", re.sub(r"\\.", "x", pattern))
    return bool(re.search(r"[*+?}]\+|\(\?>", bare))


def test_no_pattern_in_the_package_has_a_possessive_quantifier_or_an_atomic_group():
    assert all(map(is_possessive, [r"\s++", "[ab]*+", "a{2}+", "(?>a)"]))
    assert not any(map(is_possessive, [r"\++", "[*+]", r"\(?\+?"]))
    for path in (ROOT / "spacy_reliable_ner").rglob("*.py"):
        tree = ast.parse(path.read_text("utf-8"))
        prose = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        for node in ast.walk(tree):
            if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
                assert node in prose or not is_possessive(str(node.value)), (path, node.lineno)
