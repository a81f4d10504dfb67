"""Imports point up the list of packages, never down."""

import ast
import subprocess
import sys

import pytest

from tests.support import ROOT

LAYERS = ["corpus", "transducer", "plugin", "experiments", "cli"]


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_up(layer):
    lower = tuple(f"ncrft_allennlp.{name}" for name in LAYERS[LAYERS.index(layer) + 1 :])
    files = list((ROOT / "ncrft_allennlp" / layer).rglob("*.py"))
    assert files
    for file in files:
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [getattr(node, "module", None) or alias.name for alias in node.names]
                assert not any(name.startswith(lower) for name in names), file


@pytest.mark.parametrize(
    ("module", "unwanted"), [("corpus", "torch"), ("cli.main", "torch"), ("transducer", "allennlp")]
)
def test_light_packages_stay_light(module, unwanted):
    code = f"import sys, ncrft_allennlp.{module}; sys.exit({unwanted!r} in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0
