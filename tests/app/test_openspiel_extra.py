"""The adapter itself is checked in tests/interop, since it needs OpenSpiel."""

import importlib
import sys

import pytest


def test_without_openspiel_the_import_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspiel", None)
    monkeypatch.delitem(sys.modules, "cluegym.openspiel", raising=False)
    with pytest.raises(ModuleNotFoundError, match="pip install open_spiel"):
        importlib.import_module("cluegym.openspiel")
