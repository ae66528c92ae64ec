"""The manual's commands and snippets run, and its reference pages match the code."""

import re
import runpy
import shlex

import pandas as pd
import pytest

from docs import reference
from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def follow(page, cli, folder, monkeypatch):
    """Do what the page says, in order. Returns what its commands printed."""
    monkeypatch.chdir(folder)
    text, printed, names = (ROOT / page).read_text(), [], {}
    for block in re.finditer(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        language, content = block.groups()
        if language == "python":
            exec(content, names)
        elif language == "toml":
            name = re.findall(r"Save this as `(.*?)`", text[: block.start()])[-1]
            (folder / name).write_text(content)
        else:
            for line in content.splitlines():
                printed.append(obey(shlex.split(line, comments=True), cli))
    return "".join(printed)


def obey(words, cli):
    match words:
        case ["python", script]:
            runpy.run_path(str(ROOT / script), run_name="__main__")
            return ""
        case ["make", "test"]:
            return ""  # That is what is running.
        case ["make", target]:
            recipe = re.search(
                rf"^{target}:.*\n\t\$\(BIN\)/(.*)", (ROOT / "Makefile").read_text(), re.M
            )
            return obey(shlex.split(recipe[1]), cli)
    assert words[0] == "tiewise"
    outcome = cli(*words[1:])
    assert outcome.code == 0, outcome.err
    return outcome.out


def test_the_readme(cli, tmp_path, monkeypatch):
    printed = follow("README.md", cli, tmp_path, monkeypatch)
    report = tmp_path / "results/demo/report.html"
    assert "smaller grid" in printed and str(report) in printed and report.stat().st_size
    strength, hidden = (
        pd.read_parquet(report.parent / name) for name in ("strength", "hidden_strength")
    )
    assert strength.merge(hidden).corr("spearman").strength.hidden_strength > 0.6


def test_the_call_tutorial_and_a_monthly_run_with_its_model(cli, tmp_path, monkeypatch):
    follow("docs/first-calls.md", cli, tmp_path, monkeypatch)
    first = pd.read_parquet("results/calls/strength").sort_values(
        ["node_a", "node_b"], ignore_index=True
    )
    assert len(pd.read_csv("ties.csv")) == len(first)

    # Equal strengths show that the model's weekly groups were used, not three new ones.
    monthly = "run --config calls.toml --model results/calls --weekly-groups 3 --out next"
    assert cli(*monthly.split()).code == 0
    second = pd.read_parquet("next/strength").sort_values(["node_a", "node_b"], ignore_index=True)
    pd.testing.assert_frame_equal(first, second)
    assert not (tmp_path / "next/scores").exists()
    again = cli(*monthly.split())
    assert again.code == 0 and again.out.count("up to date") == 3


def test_the_sensor_tutorial(cli, tmp_path, monkeypatch):
    follow("docs/first-sensors.md", cli, tmp_path, monkeypatch)
    assert len(pd.read_parquet("results/conference/periods")) == 6
    groups = pd.read_parquet("results/conference/groups").set_index(["group", "measure"])
    students = groups.loc["student", "alpha_jaccard"]
    assert students.significant and students.direction == "higher"


def test_the_python_page(cli, tmp_path, monkeypatch):
    follow("docs/python.md", cli, tmp_path, monkeypatch)
    assert (tmp_path / "model.json").exists()


@pytest.mark.parametrize(("page", "text"), reference.pages().items(), ids=["columns", "options"])
def test_reference_pages_match_the_declarations(page, text):
    assert page.read_text(encoding="utf-8") == text, "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
