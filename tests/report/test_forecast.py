"""The report's sections on the forecast and on changes."""

import json

import pytest

from tests.forecasting.logs import city, day
from tests.report.test_figures import faults
from tiewise.cli import execute
from tiewise.engine.core import Engine
from tiewise.report.drawing import draw
from tiewise.report.outline import Outline
from tiewise.report.results import Results
from tiewise.report.sections import changes, forecast
from tiewise.results.folder import ResultsFolder


@pytest.fixture(scope="module")
def folders(spark, tmp_path_factory):
    """`alone` holds only a forecast, and `new` a comparison, of a city whose ties come and go."""
    root, engine = tmp_path_factory.mktemp("lasting"), Engine(spark)
    city(400, events_per_tie=20).to_parquet(root / "calls.parquet")
    for command in (
        f"forecast {root}/calls.parquet --horizon 30d --out {root}/alone",
        f"ties {root}/calls.parquet --end {day(60)} --out {root}/old",
        f"ties {root}/calls.parquet --start {day(60)} --out {root}/new",
        f"compare {root}/old {root}/new",
    ):
        assert execute([*command.split(), "--quiet"], engine) == 0
    return root


def results_in(folder):
    return Results(ResultsFolder(str(folder)))


def test_a_forecast_alone_makes_a_report(folders):
    assert execute(["report", str(folders / "alone"), "--quiet"]) == 0
    (finding,) = json.loads((folders / "alone/report.json").read_text())["facts"]["findings"]
    assert (finding["id"], finding["beyond_chance"]) == ("forecast", True)
    assert finding["observed"] > finding["chance"] > 0.5
    assert "We analysed" in Outline.of(results_in(folders / "alone")).methods[0]


def test_ties_that_come_and_go_are_found(folders):
    (finding,) = changes.section(results_in(folders / "new")).findings
    assert (finding.id, finding.beyond_chance) == ("changes", True)
    assert finding.answer.startswith("Yes, more ties came or went")
    assert finding.observed > finding.chance


def test_no_labels_collide(folders):
    for module, name in (forecast, "alone"), (changes, "new"):
        exhibits = module.section(results_in(folders / name)).exhibits
        found = {plot.name: faults(draw(plot)) for exhibit in exhibits for plot in exhibit.plots}
        assert list(found.values()) == [[]] * 3, found


@pytest.mark.parametrize(
    ("verdict", "rival_auc", "answer"),
    [
        (False, 0.8, "No better than by the number of contacts"),
        (False, 0.5, "No: "),
        (None, 0.8, "Too few"),
    ],
)
def test_the_forecast_says_no_unless_it_beat_its_baselines(folders, verdict, rival_auc, answer):
    results = results_in(folders / "alone")
    test = results.jobs["forecast"].facts["backtest"]
    test |= {"beats_baselines": verdict, "best_baseline": "contacts", "level_is_reliable": False}
    test["predictors"]["contacts"]["auc"] = rival_auc
    (finding,) = forecast.section(results).findings
    assert finding.answer.startswith(answer)
    assert finding.beyond_chance is verdict
    assert "unreliable" in finding.caution
