"""The findings on persistence and groups follow the facts."""

import pandas as pd
import pytest

from tiewise.report.content import Finding
from tiewise.report.methods.persistence import describe_persistence
from tiewise.report.results import Results
from tiewise.report.sections import persistence
from tiewise.results.folder import ResultsFolder


def findings(results):
    return {part.id: part for part in persistence.parts(results) if isinstance(part, Finding)}


def test_the_finding_leads_with_retention(results):
    found = findings(results)["persistence"]
    assert found.observed == results.jobs["persistence"].facts["retention"]["value"]
    assert found.answer.startswith(f"Yes. Retention is {found.observed:.2f}")
    assert found.beyond_chance is True


@pytest.mark.parametrize(
    ("changes", "answer"),
    [
        ({"value": 0.02, "beyond_chance": False}, "Not beyond chance."),
        ({"beyond_chance": None}, "There are too few ties"),
        ({"value": None, "beyond_chance": None}, "It cannot be told"),
    ],
)
def test_no_yes_without_a_verdict(results, changes, answer):
    results.jobs["persistence"].facts["retention"] |= changes
    found = findings(results)["persistence"]
    assert found.answer.startswith(answer)
    assert found.beyond_chance is changes["beyond_chance"]


def test_the_null_model_and_the_blocks_are_named(results):
    manifest = results.jobs["persistence"]
    within = {"attribute": "class", "blocks": 9, "automatic": True, "inside": 0.8, "by_chance": 0.1}
    manifest.facts |= {"null_model": "degrees", "within": within}
    evidence = findings(results)["persistence"].evidence
    assert "the degrees null model" in evidence
    assert "80% of edges lie inside" in evidence
    assert "maximum-entropy" in describe_persistence(manifest, 2)
    assert "“class”" in describe_persistence(manifest, 2)


def test_results_without_retention_get_no_verdict(released):
    found = findings(Results(ResultsFolder(str(released / "results"))))["persistence"]
    assert found.beyond_chance is None
    assert "Running persistence again" in found.answer


def test_a_merged_period_is_not_drawn_as_one_stretch():
    periods = pd.DataFrame(
        {"period": [0, 1], "start": [0, 10], "end": [30, 20], "seconds": [20, 10]}
    )
    assert persistence.stretches_of(periods) == {1: (10, 20)}
