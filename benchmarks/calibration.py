"""How often each finding says yes to data with no structure."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from benchmarks.harness import fresh, row
from benchmarks.structureless import Case, random_graphs, shuffled_public_data
from tiewise.cli import execute
from tiewise.engine.core import Engine
from tiewise.engine.session import spark_session
from tiewise.report.outline import Outline
from tiewise.report.results import Results
from tiewise.results.folder import ResultsFolder

MOST_FALSE = 0.1
# No verdict rests on the rest of the classifier grid.
_QUICK_GRID = ["--scenarios", "single", "--classifiers", "qda"]


def calibration() -> None:
    engine = Engine(spark_session())
    cases = [*random_graphs(), *shuffled_public_data()]
    found = verdicts(cases, engine, fresh("calibration"))
    for finding, said in found.items():
        told = [verdict for verdict in said if verdict is not None]
        wrong = [case.name for case, verdict in zip(cases, said, strict=True) if verdict]
        summary = f"yes on {len(wrong)} of {len(cases)} inputs; a verdict on {len(told)}"
        row(f"`{finding}`", summary, "; ".join(wrong), "")
    if any(sum(map(bool, said)) > MOST_FALSE * len(cases) for said in found.values()):
        raise SystemExit(f"A finding says yes to more than {MOST_FALSE:.0%} of them.")


def verdicts(cases: Iterable[Case], engine: Engine, folder: Path) -> dict[str, list[bool | None]]:
    """Each finding's `beyond_chance` on each case."""
    found = defaultdict(list)
    for number, case in enumerate(cases):
        events, attributes, out = (folder / f"{number}-{name}" for name in ("e", "a", "out"))
        case.events.to_parquet(events := events.with_suffix(".parquet"), index=False)
        case.attributes.to_parquet(attributes := attributes.with_suffix(".parquet"), index=False)
        options = [f"--{name}={value}" for name, value in case.options.items()]
        for command in (
            ["ties", events, "--out", out],
            ["predict", out, *_QUICK_GRID],
            ["score", out],
            ["bridges", out],
            ["persistence", events, *options, "--attributes", attributes, "--out", out],
        ):
            if execute([*map(str, command), "--quiet"], engine):
                raise RuntimeError(f"{command[0]} failed on {case.name}.")
        for finding in Outline.of(Results(ResultsFolder(str(out)))).findings:
            found[finding.id].append(finding.beyond_chance)
    return found
