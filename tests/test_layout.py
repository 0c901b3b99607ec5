"""The package's structure, as docs/design.md describes it."""

import ast
from collections import Counter
from graphlib import TopologicalSorter

from tests.conftest import ROOT

PACKAGE = ROOT / "spacy_reliable_ner"
# Imports go down this list, or stay within one package.
ORDER = [
    "__main__",
    "__init__",
    "cli",
    "teaching",
    "redacting",
    "annotating",
    "explanation",
    "evaluation",
    "vectors",
    "bulk",
    "corpora",
    *(
        f"core.{name}"
        for name in (
            *("__init__", "pipeline", "transformers", "training", "nn", "runtime", "evidence"),
            *("words", "text", "decoding", "sizes", "settings"),
        )
    ),
    "tokenizing",
    "io",
    "errors",
]
TREES = {
    path.relative_to(PACKAGE).with_suffix("").parts: ast.parse(path.read_text("utf-8"))
    for path in PACKAGE.rglob("*.py")
}


def nodes(kind):
    return [
        (path, n) for path, tree in TREES.items() for n in ast.walk(tree) if isinstance(n, kind)
    ]


def package_of(path):
    return ".".join(path[:2]) if path[0] == "core" else path[0]


def imports(path, statements):
    """The libraries' names, and our modules' paths."""
    for node in statements:
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.split(".")[0]
        elif isinstance(node, ast.ImportFrom):
            base = (*path[: -node.level], *filter(None, (node.module or "").split(".")))
            for alias in node.names:
                choices = (
                    (*base, alias.name),
                    base,
                    (*base, alias.name, "__init__"),
                    (*base, "__init__"),
                )
                yield next(each for each in choices if each in TREES)


ANYWHERE = {path: set(imports(path, ast.walk(tree))) for path, tree in TREES.items()}
AT_IMPORT = {path: set(imports(path, tree.body)) for path, tree in TREES.items()}


def reached(path, graph):
    found, waiting = set(), [path]
    while waiting:
        waiting += (new := graph.get(waiting.pop(), set()) - found)
        found |= new
    return found


def test_imports_go_down_the_layout():
    upward = [
        (path, target)
        for path, targets in ANYWHERE.items()
        for target in targets & TREES.keys()
        if ORDER.index(package_of(target)) < ORDER.index(package_of(path))
    ]
    assert upward == []
    TopologicalSorter(AT_IMPORT).prepare()  # It raises on a cycle.


def test_in_the_core_only_three_packages_import_torch():
    users = {
        package_of(p) for p, targets in ANYWHERE.items() if "torch" in targets and p[0] == "core"
    }
    assert users == {"core.training", "core.nn", "core.transformers"}


def test_registering_the_plugin_imports_no_heavy_library():
    heavy = {"torch", "sklearn", "gensim", "pyarrow", "openpyxl", "transformers", "ray", "numba"}
    lines = (ROOT / "setup.cfg").read_text().splitlines()
    modules = {line.split()[-1].split(":")[0] for line in lines if "= spacy_reliable_ner." in line}
    for module in modules | {"spacy_reliable_ner"}:
        parts = module.split(".")[1:]
        loaded = {tuple(parts), *((*parts[:n], "__init__") for n in range(len(parts) + 1))}
        assert not [(p, found) for p in loaded if (found := reached(p, AT_IMPORT) & heavy)]


def test_the_network_and_the_lattice_know_nothing_of_spacy():
    for path in TREES:
        if package_of(path) in ("core.nn", "core.decoding"):
            assert not reached(path, ANYWHERE) & {"spacy", "thinc"}, path


def test_what_is_public_has_a_docstring():
    def public(body):
        for node in body:
            if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name[0] != "_":
                yield node
                yield from public(node.body) if isinstance(node, ast.ClassDef) else ()

    def needs_none(node):
        """A property's setter, or a line of a protocol."""
        setter = any(getattr(each, "attr", "") == "setter" for each in node.decorator_list)
        return setter or ast.unparse(node.body) == "..."

    lacking = [
        f"{'/'.join(path)}.py:{node.name}"
        for path, tree in TREES.items()
        for node in public(tree.body)
        if not (ast.get_docstring(node) or needs_none(node))
    ]
    assert not lacking, " ".join(lacking)


def test_no_class_name_is_used_twice():
    counts = Counter(node.name for _, node in nodes(ast.ClassDef))
    assert [name for name, count in counts.items() if count > 1] == []


def test_no_module_reads_anothers_private_attributes():
    defined = {path: set() for path in TREES}
    for path, node in nodes(ast.FunctionDef | ast.Attribute):
        if isinstance(node, ast.FunctionDef) or isinstance(node.ctx, ast.Store):
            defined[path].add(getattr(node, "name", None) or node.attr)
    ours = {name for names in defined.values() for name in names if name[:1] == "_" != name[1:2]}
    assert not [(p, n.attr) for p, n in nodes(ast.Attribute) if n.attr in ours - defined[p]]
