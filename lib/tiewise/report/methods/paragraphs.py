"""This run's settings as paragraphs for a paper, and what to cite.

Only settings that are numbers or fixed words are told. Paths and SQL could hold a person's id.
"""

from collections.abc import Iterator
from typing import NamedTuple

from tiewise.report.methods.changes import describe_changes
from tiewise.report.methods.forecast import describe_forecast
from tiewise.report.methods.persistence import describe_persistence
from tiewise.report.methods.prediction import describe_predict, describe_score, describe_validate
from tiewise.report.methods.reading import describe_reading
from tiewise.report.methods.ties import describe_bridges, describe_ties
from tiewise.report.results import Results
from tiewise.report.words import listed, sentences


class Reference(NamedTuple):
    text: str
    link: str


_TIE_STRENGTH = Reference(
    "J. Ureña-Carrion, J. Saramäki and M. Kivelä, Going beyond communication intensity for "
    "estimating tie strengths in social networks (2020). Published in EPJ Data Science as "
    "Estimating tie strength in social networks using temporal communication data.",
    "https://doi.org/10.1140/epjds/s13688-020-00256-5",
)
_PERSISTENCE = Reference(
    "Extracting behavioural properties from face-to-face interactions temporal networks: a "
    "measure of egonet persistency (2026).",
    "https://arxiv.org/abs/2606.27860",
)


def references(results: Results) -> list[Reference]:
    cited = {"ties": _TIE_STRENGTH, "persistence": _PERSISTENCE}
    return [reference for job, reference in cited.items() if job in results.jobs]


def paragraphs(results: Results) -> Iterator[str]:
    jobs = results.jobs
    if "ties" in jobs:
        yield describe_ties(jobs["ties"])
    later = [
        "predict" in jobs and describe_predict(jobs["predict"]),
        "score" in jobs and describe_score(jobs["score"]),
        "validate" in jobs and describe_validate(jobs["validate"]),
        "bridges" in jobs and describe_bridges(jobs["bridges"], results),
    ]
    if any(later):
        yield sentences(*later)
    if "forecast" in jobs:
        reading = "ties" not in jobs and describe_reading(jobs["forecast"])
        yield sentences(reading, describe_forecast(jobs["forecast"]))
    if "compare" in jobs:
        yield describe_changes(jobs["compare"])
    if "persistence" in jobs:
        yield describe_persistence(jobs["persistence"], len(references(results)))
    versions = listed(sorted({manifest.tiewise_version for manifest in jobs.values()}))
    spark = listed(sorted({m.spark_version for m in jobs.values() if m.spark_version}))
    seeds = sorted({m.settings["seed"] for m in jobs.values() if "seed" in m.settings})
    yield (
        f"The analysis used tiewise {versions}{f' on Spark {spark}' * bool(spark)}, with random "
        f"seed{'s' * (len(seeds) > 1)} {listed(map(str, seeds))}."
    )
