"""What the report says when the results are weak, contrary or absent."""

import pandas as pd
import pytest

from tiewise.report.drawing import draw
from tiewise.report.outline import Outline
from tiewise.report.sampling import Sample


def finding(results, question):
    outline = Outline.of(results)
    (found,) = (finding for finding in outline.findings if question in finding.question)
    anchors = [exhibit.anchor for section in outline.sections for exhibit in section.exhibits]
    assert found.anchor in [*anchors, "methods"]
    return found


def change(results, name, changed):
    read = results.table
    results.table = lambda job, table: (
        changed(read(job, table)) if table == name else read(job, table)
    )


@pytest.mark.parametrize(
    ("overlap", "beyond_chance"),
    [
        (lambda ties: ties["overlap"], True),
        (lambda ties: 1 - ties["overlap"], False),
        (lambda ties: ties["overlap"].sample(frac=1, random_state=0).to_numpy(), False),
    ],
)
def test_embeddedness_follows_the_data(results, overlap, beyond_chance):
    results.ties = Sample(results.ties.rows.assign(overlap=overlap), results.ties.total)
    found = finding(results, "embedded")
    assert found.beyond_chance is beyond_chance
    assert found.answer.startswith("Yes." if beyond_chance else "Not beyond chance.")


def test_a_network_without_triangles_has_no_overlap_figure(results):
    results.jobs["ties"].facts["embedded_ties"] = 0
    assert "no tie has a common neighbour" in finding(results, "embedded").answer
    assert "overlap-by-contacts" not in [plot.name for plot in Outline.of(results).plots]


def test_bridges_by_strength_are_no_independent_test(results):
    results.jobs["bridges"].facts |= {"by": "strength", "weak_ties_bridge": False}
    found = finding(results, "weak ties")
    assert found.answer.startswith("Not beyond chance.")
    assert "no independent test" in found.caution


def test_the_papers_rule_alone_makes_no_finding(results):
    change(results, "groups", lambda tests: tests.assign(significant=False, paper_rule=True))
    found = finding(results, "groups")
    assert found.answer.startswith("None of the 2 groups")
    assert "8 more differences" in found.caution


def test_undated_times_claim_no_weekday(results):
    facts = results.jobs["ties"].facts
    facts["provenance"]["dated"] = facts["reading"]["dated"] = False
    outline = Outline.of(results)
    exhibits = [exhibit for section in outline.sections for exhibit in section.exhibits]
    told = repr([(exhibit.caption, exhibit.listings) for exhibit in exhibits])
    (week,) = (draw(plot) for plot in outline.plots if plot.name == "weekly-groups")
    told += repr([outline.findings, week.axes[0].get_yticklabels()])
    assert not [day for day in ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun") if day in told]


def test_jobs_that_kept_different_events_are_shown_apart(results):
    results.jobs["persistence"].accounting = {"rows_read": 900, "events": 600, "excluded": 300}
    outline = Outline.of(results)
    rows = outline.sections[0].exhibits[0].listings[0].rows
    assert [cell.text for cell in rows[2]] == ["of excluded people", "0", "0%", "300", "33%"]
    assert {"activity-ties", "activity-persistence"} <= {plot.name for plot in outline.plots}


def test_a_sample_is_called_one(results):
    results.ties = Sample(results.ties.rows, 26_000_000)
    results.egos = Sample(pd.concat([results.egos.rows] * 50), 6_500_000)
    captions = {e.anchor: e.caption for s in Outline.of(results).sections for e in s.exhibits}
    assert "sample" in finding(results, "embedded").evidence
    assert "a sample of 5,000 out of 6,500,000" in captions["behaviour"]
