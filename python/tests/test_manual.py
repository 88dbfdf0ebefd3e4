"""The examples of the manual and of the docstrings."""

import doctest
import sys
from pathlib import Path

import numpy as np
import pytest

import isofold


def test_the_manual():
    pytest.importorskip("iminuit")
    pytest.importorskip("scipy")
    result = doctest.testfile(str(Path(__file__).parents[2] / "docs/python.md"), module_relative=False)
    assert (result.failed, result.attempted > 10) == (0, True)


def test_the_docstrings():
    modules = [module for name, module in sys.modules.items() if name.split(".")[0] == isofold.__name__]
    results = [doctest.testmod(module, extraglobs={"np": np}) for module in modules]
    assert (sum(result.failed for result in results), any(result.attempted for result in results)) == (
        0,
        True,
    )
