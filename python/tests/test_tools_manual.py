"""Runs the examples of docs/python-tools.md."""

import re
from pathlib import Path

import pytest
from commands import command

PAGE = Path(__file__).parents[2] / "docs" / "python-tools.md"
EXAMPLES = re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    for name in ["musr", "musr-series", "spectrometer", "curve", "amoeba"]:
        command("example", name, folder)
    return folder


@pytest.mark.parametrize("number", range(len(EXAMPLES)))
def test_an_example_does_what_it_asserts(number, folder, monkeypatch):
    assert "assert " in EXAMPLES[number]
    for package in re.findall(r"^(?:from|import) (iminuit|openmm)", EXAMPLES[number], re.MULTILINE):
        pytest.importorskip(package)
    monkeypatch.chdir(folder)
    exec(compile(EXAMPLES[number], f"example {number} of {PAGE.name}", "exec"), {})
