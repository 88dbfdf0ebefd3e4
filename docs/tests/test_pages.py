"""What the manual points to, quotes or draws is there."""

import re
import runpy

import pytest
from pages import MANUAL, PAGES, ROOT, Page

LANGUAGES = {"", "text", "sh", "console", "python", "rust", "rust,no_run"}


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_links_lead_somewhere(page: Page) -> None:
    broken = [
        f"{file}#{anchor}"
        for file, anchor in page.links()
        if not file.exists() or (anchor and anchor not in Page(file).anchors())
    ]
    assert broken == []


def test_the_contents_name_every_page() -> None:
    contents = Page(ROOT / "docs/README.md")
    assert set(ROOT.glob("docs/*.md")) - {file for file, _ in contents.links()} == {contents.path}


def test_no_block_escapes_its_test() -> None:
    doctests = (ROOT / "docs/tests/lib.rs").read_text()
    for page in MANUAL:
        assert "```" not in page.prose, f"{page} has a block that is indented or not closed"
        for block in page.blocks:
            place = f"{page}:{block.line}"
            assert re.fullmatch(r"|not run: .+|on \d+ ranks|from \S+", block.marker), place
            if not block.marker.startswith("from "):
                assert block.language in LANGUAGES, place
                assert not block.language.startswith("rust") or f'"../{page.path.name}"' in doctests, place


def test_quoted_code_is_in_its_file() -> None:
    quotes = [block for page in PAGES for block in page.blocks if block.marker.startswith("from ")]
    assert quotes
    for block in quotes:
        source = (ROOT / block.marker.removeprefix("from ")).read_text(encoding="utf-8")
        assert " ".join(block.code.split()) in " ".join(source.split()), block.marker


def test_the_chart_shows_the_benchmarks() -> None:
    script = runpy.run_path(str(ROOT / "benchmarks/chart.py"))
    page, drawn = (script[name].read_text(encoding="utf-8") for name in ["PAGE", "CHART"])
    assert script["chart"](page) == drawn, "run python3 -m benchmarks.chart"

    ratio = script["headlines"](page)[0].ratio
    with pytest.raises(ValueError, match="no row has both"):
        script["chart"](page.replace(f"| {ratio} |", "| 123,456x |", 1))


def test_a_scoreboard_fills_the_tables(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.syspath_prepend(ROOT)
    rewrite = runpy.run_path(str(ROOT / "benchmarks/page.py"))["rewrite"]

    def race(ratio: float, floor: str, aim: str) -> dict[str, object]:
        return {
            "work": "sum",
            "against": "NumPy",
            "unit": "GB/s",
            "ours": {"seconds": {"median": 0.002}, "speed": {"median": 20}},
            "ratio": {"low": 1, "median": ratio, "high": 4},
            "floor": {"ratio": 1.5, "verdict": floor},
            "aim": {"speed": 15, "verdict": aim},
        }

    rows = {"cpu/sum": {"A": race(1.4, "within spread", "missed"), "B": race(3, "met", "met")}}
    page = rewrite("<!-- rows: cpu -->\n\n| old |\n\nText\n", rows, ["A", "B", "C"])
    assert page.splitlines()[2:] == [
        "| Work | Peer | A: ours | Ratio | B: ours | Ratio | Floor | Aim |",
        "| --- | --- | --- | --- | --- | --- | --- | --- |",
        "| sum | NumPy | 2.00 ms, 20.0 GB/s | **1.40x (1.00 to 4.00)** "
        "| 2.00 ms, 20.0 GB/s ✓ | 3.00x (1.00 to 4.00) | 1.5x | 15 GB/s |",
        "",
        "Text",
    ]
    with pytest.raises(ValueError, match="no table takes cpu/sum"):
        rewrite("Text\n", rows, ["A", "B"])
