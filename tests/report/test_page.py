import json
import os
import shutil
import subprocess
import sys
from base64 import b64decode
from html.parser import HTMLParser
from xml.etree import ElementTree

import pandas as pd
import pytest

from tests.report import village as planted
from tests.report.browser import open_tab


class Page(HTMLParser):
    def __init__(self, folder):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed((folder / "report.html").read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def values(self, *names):
        return [found[name] for _, found in self.tags for name in names if name in found]

    @property
    def images(self):
        return [b64decode(uri.split(",")[1]) for uri in self.values("src", "srcset")]


@pytest.fixture(scope="module")
def page(village):
    return Page(village)


def test_every_figure_is_in_the_page_and_beside_it_as_svg_and_pdf(village, page):
    manifest = json.loads((village / "report.json").read_text())
    names = manifest["facts"]["figures"]
    assert set(manifest["derived_from"]) == {"ties", "predict", "score", "bridges", "persistence"}
    assert {
        *("activity", "degrees", "contacts", "overlap-by-contacts", "example-weak-tie"),
        *("weekly-groups", "feature-ranking", "within-bands-1", "feature-pairs", "full-model"),
        *("importance-adaboost", "burst-gaps", "strength-mcc", "percolation", "behaviour-cosine"),
        *("jaccard-cosine-tmdt", "consecutive-jaccard", "estimators-jaccard", "trims-cosine"),
        *("filters-tmdt-cosine", "filtered-types-jaccard", "distances-cosine"),
    } <= set(names)
    assert len(list((village / "figures").iterdir())) == 2 * len(names)
    images = page.images
    for name in names:
        assert (village / f"figures/{name}.svg").read_bytes() in images
        assert (village / f"figures/{name}.pdf").read_bytes().startswith(b"%PDF")


def test_every_link_leads_somewhere(village, page):
    anchors = page.values("id")
    assert len(anchors) == len(set(anchors))
    for link in page.values("href"):
        if link.startswith("#"):
            assert link[1:] in anchors
        elif not link.startswith(("https://", "data:")):
            assert (village / link).is_file()


FINDINGS = ["features", "embedded", "strength", "bridges", "persistence", "groups"]


def test_the_findings_are_the_planted_ones(village, page):
    findings = json.loads((village / "report.json").read_text())["facts"]["findings"]
    beat, embedded, _, bridges, loyal, groups = findings
    ranking = pd.read_parquet(village / "ranking").set_index("predictor")
    assert ranking["beats_contacts"]["active_days"]
    assert [finding["id"] for finding in findings] == FINDINGS
    assert beat["beyond_chance"] is None, "A village has too few ties for that verdict."
    assert embedded["answer"].startswith("Yes.")
    assert bridges["answer"].startswith("Yes.")
    share = (pd.read_parquet(village / "egos")["type_jaccard"].dropna() == "loyal").mean()
    assert f"{share:.0%} are loyal" in loyal["evidence"] and loyal["beyond_chance"]
    assert f"{planted.LOYAL_GROUP}” is more" in groups["evidence"]
    assert page.text.index(beat["answer"]) < page.text.index("Where the rows went")


def test_the_rows_are_accounted_for_and_the_settings_are_told(page):
    words = " ".join(page.text.split())
    assert "calls to oneself 7 " in words
    for setting in ("Europe/Madrid", "burst gap of 26 hours", "4 groups", "20 randomisations"):
        assert setting in words


def test_no_id_and_no_small_group_appears(village, page):
    assert pd.read_parquet(village / "ties")["node_a"].str.contains(planted.ID_PREFIX).all()
    files = [village / "report.html", village / "report.json", *village.glob("figures/*.svg")]
    for content in [*page.images, *(file.read_bytes() for file in files)]:
        assert planted.ID_PREFIX.encode() not in content
        assert planted.SMALL_GROUP.encode() not in content


def test_the_users_text_stays_text(village, page):
    for text in (planted.FEATURE, planted.ATTRIBUTE, planted.LOYAL_GROUP, planted.PERIOD_LABEL):
        assert text in page.text
    assert not {"script", "b"} & {tag for tag, _ in page.tags}
    assert not page.values("onerror")
    drawn = ElementTree.parse(village / "figures/feature-ranking.svg")
    assert planted.FEATURE in [element.text for element in drawn.iter()]


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_a_browser_shows_it_with_no_error_and_no_request(village, tmp_path):
    alone, faulty = tmp_path / "report.html", tmp_path / "faulty.html"
    shutil.copy(village / "report.html", alone)
    faulty.write_text('<img src="absent.png">')
    with open_tab(shutil.which("chromium"), tmp_path / "profile") as tab:
        requests, console = tab.load(faulty, 800)
        assert (len(requests), len(console)) == (2, 1)
        for width in (1280, 360):
            assert tab.load(alone, width) == ([alone.as_uri()], [])
            assert tab.evaluate("[...document.images].filter(i => i.naturalWidth).length") > 30
            assert tab.evaluate("[...document.images].every(image => image.naturalWidth)")
            tab.evaluate("!document.querySelectorAll('details').forEach(d => d.open = true)")
            assert tab.evaluate("document.documentElement.scrollWidth") <= width


def test_a_current_report_is_not_drawn_again(copy, cli):
    written = (copy / "report.html").stat().st_mtime_ns
    outcome = cli("report", copy)
    assert "up to date" in outcome.out
    assert (copy / "report.html").stat().st_mtime_ns == written


def test_other_results_replace_the_report_without_overwrite_or_java(copy):
    """Without the tie table's manifest, all that was made from that table is out of date."""
    (copy / "ties.json").unlink()
    manifest = json.loads((copy / "persistence.json").read_text())
    del manifest["outputs"]["robustness"]
    (copy / "persistence.json").write_text(json.dumps(manifest))
    command = [sys.executable, "-m", "tiewise", "report", copy]
    no_java = os.environ | {"PATH": "", "JAVA_HOME": str(copy)}
    out = subprocess.run(command, env=no_java, check=True, capture_output=True, text=True).stdout
    assert out.splitlines()[-1] == f"The report is {copy / 'report.html'}"
    assert set(json.loads((copy / "report.json").read_text())["derived_from"]) == {"persistence"}
    assert not (copy / "figures/feature-ranking.svg").exists()
    text = Page(copy).text
    assert "Do people return" in text
    assert "Which features beat" not in text
    assert "tiewise predict adds" in text


def test_a_folder_without_results_is_refused_and_left_alone(tmp_path, cli):
    for folder in (tmp_path, tmp_path / "absent"):
        outcome = cli("report", folder)
        assert outcome.code == 2
        assert "holds no current results" in outcome.err
    assert not list(tmp_path.iterdir())
