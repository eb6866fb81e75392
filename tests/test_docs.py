"""The manual's links lead somewhere, and its Python runs."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / path if path else page
        assert linked.exists(), path
        assert not anchor or anchor in anchors(linked), anchor


@pytest.mark.parametrize("readme", ["README.md", "README.zh.md"])
def test_each_readme_lists_every_page(readme):
    text = (ROOT / readme).read_text(encoding="utf-8")
    assert [
        page.name for page in ROOT.glob("docs/**/*.md") if page.relative_to(ROOT).as_posix() not in text
    ] == []


def test_the_runner_example_does_what_it_says(capsys):
    text = (ROOT / "docs" / "lab-loop.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1], {})
    assert re.fullmatch(r"\(40\.\d+, .*\nused .*\n", capsys.readouterr().out)


def test_the_python_example_does_what_it_says(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    text, names = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8"), {}
    exec(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1], names)
    assert re.fullmatch(r"grade can be estimated\..*\n\(3,\)\n", capsys.readouterr().out)
    assert names["latest"]["grade_estimate"][-1] == pytest.approx(names["estimates"]["grade_estimate"][-1])
