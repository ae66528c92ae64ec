"""What the report says of the features, the score and a survey, whichever way they come out."""

from dataclasses import replace

import pytest

from tests.prediction.samples import planted
from tiewise.prediction.settings import ValidateSettings
from tiewise.prediction.surveys import compare_with_labels
from tiewise.report.content import Finding
from tiewise.report.drawing import draw
from tiewise.report.sections import prediction, strength, validation


def finding(section, results):
    return next(part for part in section.parts(results) if isinstance(part, Finding))


def change(results, name, changed):
    read = results.table
    results.table = lambda job, table: (
        changed(read(job, table)) if table == name else read(job, table)
    )


@pytest.mark.parametrize(
    ("too_few", "answer", "verdict"), [(True, "too few", None), (False, "None.", False)]
)
def test_beating_contacts_is_no_finding(results, too_few, answer, verdict):
    change(
        results,
        "ranking",
        lambda ranking: ranking.assign(beats_contacts=True, adds_beyond_chance=False),
    )
    results.jobs["predict"].facts["too_few_ties"] = too_few
    found = finding(prediction, results)
    assert answer in found.answer and found.beyond_chance is verdict
    assert "adds nothing beyond chance" in found.caution


def test_the_feature_that_adds_leads_the_finding(results):
    def only_age_adds(ranking):
        is_age = ranking.predictor == "age"
        return ranking.assign(added=0.2 - 0.1 * is_age, adds_beyond_chance=is_age)

    change(results, "ranking", only_age_adds)
    found = finding(prediction, results)
    assert found.answer.endswith("time to first contact.")
    assert (found.id, found.beyond_chance) == ("features", True)
    assert found.observed - found.chance == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("adds", "too_few", "answer", "verdict"),
    [(True, True, "Yes", True), (False, False, "No", False), (False, True, "There are too", None)],
)
def test_the_score_is_judged_by_what_it_adds(results, adds, too_few, answer, verdict):
    results.jobs["score"].facts |= {"adds_beyond_chance": adds, "too_few_ties": too_few}
    found = finding(strength, results)
    assert found.answer.startswith(answer)
    assert (found.id, found.beyond_chance) == ("strength", verdict)


def test_a_saved_model_claims_no_accuracy(results):
    results.jobs["score"].facts = {"scored_ties": 1234, "model": {}}
    found = finding(strength, results)
    assert (found.answer, found.beyond_chance) == ("A saved model scored 1,234 ties.", None)


@pytest.mark.parametrize(
    ("column", "answer"), [("signal", "and better"), ("contacts", "told apart"), ("noise", "Not")]
)
def test_strength_is_set_against_a_survey(results, column, answer):
    sample = planted()
    sample.predictors["strength"] = sample.predictors[column]
    sample = replace(sample, targets={"label": sample.targets["overlap"]})
    found = compare_with_labels(sample, ValidateSettings(threshold=0.1))
    results.jobs["validate"] = results.jobs["score"].model_copy(
        update={"facts": found.summary.facts}
    )
    read = results.table
    results.table = lambda job, name: found.validation if job == "validate" else read(job, name)
    told, exhibit = validation.parts(results)
    assert answer in told.answer and told.beyond_chance == (column != "noise")
    assert draw(exhibit.plots[0]).axes[0].get_yticklabels()[0].get_text() == "number of contacts"
