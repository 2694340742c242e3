"""Imports run one way, and what every spaCy pipeline imports is light."""

import ast
import sys
from graphlib import TopologicalSorter
from importlib.util import find_spec
from pathlib import Path

import pytest

import spacy_crup

PACKAGE = Path(spacy_crup.__file__).parent

#: Each part of the package may import itself and the parts on the lines above its own.
LAYERS = [
    {"errors", "annotations", "batching", "folders", "ordinary", "words"},
    {"extras", "licenses", "output", "settings"},
    {"nn", "encoding", "corpus", "scoring"},
    {"prior", "terminal"},
    {"pipeline", "report"},
    {"linear", "papers", "pretraining"},
    {"saved"},
    {"workflow"},
    {"page", "factories"},
    {"cli"},
    {"__init__", "__main__"},
]
#: Within `papers`, each may import only itself and `training`.
PAPERS = ("crup", "fscil", "training")
FRAMEWORKS = {
    "nn": {"spacy", "thinc", "transformers", "spacy_transformers"},
    "encoding": {"spacy", "spacy_transformers"},
    "corpus": {"torch", "transformers", "spacy_transformers"},
}
WITH_SETTINGS = ("encoding", "pipeline", "saved", *(f"papers.{one}" for one in PAPERS))
#: What every spaCy pipeline imports.
ENTRY_POINT_IMPORTS = [
    "spacy_crup",
    "spacy_crup.errors",
    "spacy_crup.settings",
    "spacy_crup.factories",
    "spacy_crup.papers",
    *(f"spacy_crup.{part}{module}" for part in WITH_SETTINGS for module in ("", ".settings")),
]


def imported(statements):
    for node in statements:
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "Imports are absolute."
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_imports_run_one_way():
    rank = {part: index for index, layer in enumerate(LAYERS) for part in layer}
    wrong = []
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for root, *rest in imported(ast.walk(ast.parse(path.read_text("utf-8")))):
            # The public names are the workflow's.
            other = rest[0] if rest and rest[0] in rank else "workflow"
            upward = root == "spacy_crup" and other != part and rank[other] >= rank[part]
            if upward or root in FRAMEWORKS.get(part, ()):
                wrong.append((str(path.relative_to(PACKAGE)), ".".join([root, *rest])))
    assert wrong == []


@pytest.mark.parametrize("folder", PAPERS)
def test_each_paper_stands_alone(folder):
    trees = (ast.parse(path.read_text("utf-8")) for path in PACKAGE.glob(f"papers/{folder}/*.py"))
    modules = [parts for tree in trees for parts in imported(ast.walk(tree))]
    assert {parts[2] for parts in modules if parts[1:2] == ["papers"]} == {folder, "training"}


def test_no_modules_import_each_other_even_for_typing():
    paths = {
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path
        for path in PACKAGE.rglob("*.py")
    }
    paths = {name.removesuffix(".__init__"): path for name, path in paths.items()}
    graph = TopologicalSorter()
    for name, path in paths.items():
        for parts in imported(ast.walk(ast.parse(path.read_text("utf-8")))):
            module = parts if ".".join(parts) in paths else parts[:-1]
            # The top package imports its names only when they are asked for.
            if len(module) > 1:
                graph.add(name, ".".join(module))
    graph.prepare()  # Raises CycleError, which lists the circle.


@pytest.mark.parametrize("name", ENTRY_POINT_IMPORTS)
def test_what_the_entry_points_load_imports_nothing_beyond_spacy(name):
    body = ast.parse(Path(find_spec(name).origin).read_text("utf-8")).body
    roots = {root for root, *_ in imported(body)}
    assert roots - sys.stdlib_module_names <= {
        "lazy_loader",
        "pydantic",
        "spacy",
        "spacy_crup",
        "thinc",
    }
