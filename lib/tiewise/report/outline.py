"""The whole report as plain data, before anything is drawn."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from tiewise.report.content import Finding, Part, Plot, Section
from tiewise.report.methods.paragraphs import Reference, paragraphs, references
from tiewise.report.observation import Observation
from tiewise.report.results import Results
from tiewise.report.sections import (
    bridges,
    changes,
    data,
    forecast,
    persistence,
    prediction,
    robustness,
    strength,
    ties,
    validation,
)
from tiewise.report.words import listed, span

_ADDS = {
    "ties": "the features and overlap of each tie",
    "predict": "which features add to contacts, degrees and activity",
    "score": "a strength for every tie",
    "bridges": "whether weak ties hold the network together",
    "persistence": "whether people return to the same partners",
    "forecast": "which ties will last",
    "compare": "what changed since an earlier run",
}
_SUBJECTS = {"ties": "tie strength", "persistence": "persistence", "forecast": "forecast"}
"""The jobs that read events."""


@dataclass(frozen=True)
class Outline:
    title: str
    dates: str
    totals: list[tuple[str, str]]
    """Each a figure and what it counts."""
    sections: list[Section]
    methods: list[str]
    references: list[Reference]
    missing: dict[str, str]
    """What each command without current results would add."""

    @classmethod
    def of(cls, results: Results) -> Self:
        jobs = results.jobs
        readers = [job for job in _SUBJECTS if job in jobs]
        observation = Observation.of(results, readers[0])
        first, last = (observation.day(time) for time in observation.whole)
        return cls(
            title=listed(_SUBJECTS[job] for job in readers).capitalize(),
            dates=(first if first == last else f"{first} to {last}")
            + (f" ({observation.timezone})" if observation.dated else ", counted from time 0"),
            totals=list(_totals(results, observation)),
            sections=[
                section for section in _sections(results) if section.exhibits or section.findings
            ],
            methods=list(paragraphs(results)),
            references=references(results),
            missing={job: adds for job, adds in _ADDS.items() if job not in jobs},
        )

    @property
    def findings(self) -> list[Finding]:
        return [finding for section in self.sections for finding in section.findings]

    @property
    def plots(self) -> list[Plot]:
        exhibits = (exhibit for section in self.sections for exhibit in section.exhibits)
        return [plot for exhibit in exhibits for plot in exhibit.plots]


def _totals(results: Results, observation: Observation) -> Iterator[tuple[str, str]]:
    tie_job = results.jobs.get("ties") or results.jobs.get("forecast")
    persistence_job = results.jobs.get("persistence")
    if tie_job:
        facts = tie_job.facts
        yield f"{facts['events']:,}", "events"
        yield f"{facts['people']:,}", "subscribers" if facts["has_subscribers"] else "people"
        yield f"{facts['focal_ties']:,}", "ties"
    elif persistence_job:
        yield f"{(persistence_job.accounting or {})['events']:,}", "events"
        yield f"{persistence_job.facts['active_at_least_once']:,}", "people"
        yield f"{persistence_job.facts['periods']:,}", "periods"
    amount, unit = span(observation.whole.seconds).split()
    yield amount, unit


def _sections(results: Results) -> Iterator[Section]:
    yield Section.of(
        "data",
        "The data",
        "Look here first if a finding surprises you. A gap, a wrong time zone or a call centre "
        "can each bend the measures that follow.",
        data.parts(results),
    )
    if "ties" in results.jobs:
        yield Section.of(
            "strength",
            "Tie strength",
            "Strength cannot be seen directly, but strong ties tend to sit inside shared circles "
            "of friends. So a feature of a tie's timing is judged by how well it predicts the "
            "overlap of the two people's circles.",
            _tie_strength(results),
        )
    if "forecast" in results.jobs:
        yield forecast.section(results)
    if "compare" in results.jobs:
        yield changes.section(results)
    if "persistence" in results.jobs:
        yield Section.of(
            "persistence",
            "Persistence",
            "Anyone with many partners meets some of them again by chance. Alpha compares a "
            "person's partners in two periods with randomised networks: +1 is more alike than all "
            "of them, 0 is chance, and −1 is less alike than all.",
            persistence.parts(results),
        )
        yield Section.of(
            "robustness",
            "Robustness",
            "How far the persistence results rest on choices that could have been made otherwise.",
            robustness.parts(results),
        )


def _tie_strength(results: Results) -> Iterator[Part]:
    yield ties.overlap(results)
    yield ties.examples(results)
    yield ties.weekly_groups(results)
    if "predict" in results.jobs:
        yield from prediction.parts(results)
    yield ties.embeddedness_finding(results)
    if "score" in results.jobs:
        yield from strength.parts(results)
    if "validate" in results.jobs:
        yield from validation.parts(results)
    if "bridges" in results.jobs:
        yield from bridges.parts(results)
