"""Imports run one way, in the layers of docs/architecture.md."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import sgfit

ROOT = Path(sgfit.__file__).parent
LAYERS = [
    {"types", "extras", "_core"},
    {"data"},
    None,  # every module that is not named
    {"adaptive", "fixed"},
    {"explain", "saving", "theory"},
    {"interface", "labelling"},
    {"estimators", "interpolation"},
    {"loading"},
    {"cli"},
]


def layer(module):
    name = module.split(".")[1]
    return next((k for k, names in enumerate(LAYERS) if name in (names or ())), LAYERS.index(None))


def imports():
    """For each module but the packages' own, the modules of sgfit that it imports."""
    paths = {
        ".".join(path.relative_to(ROOT.parent).with_suffix("").parts): path
        for path in ROOT.rglob("*.py")
        if path.stem != "__init__"
    }
    return {
        module: {
            name
            for node in ast.walk(ast.parse(path.read_text("utf-8")))
            if isinstance(node, ast.ImportFrom)
            for name in (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
            if name in paths
        }
        for module, path in paths.items()
    }


def test_no_module_imports_from_a_higher_layer():
    pairs = [(module, other) for module, others in imports().items() for other in others]
    assert [pair for pair in pairs if layer(pair[0]) < layer(pair[1])] == []


def test_imports_have_no_cycle():
    graph = imports()
    assert set(TopologicalSorter(graph).static_order()) == set(graph)
