"""Write the reference pages from the declarations in the code: `make docs`."""

from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from tiewise.cli import COMMANDS
from tiewise.commands.arguments import sections, shown_default
from tiewise.comparison.columns import COMPARE_TABLES
from tiewise.events.columns import ACTIVITY, REJECTED
from tiewise.forecasting.columns import FORECAST_TABLES
from tiewise.graph.columns import PERCOLATION
from tiewise.npc.columns import TABLES as PERSISTENCE_TABLES
from tiewise.prediction.columns import PEOPLE, PREDICT_TABLES, STRENGTH, VALIDATION
from tiewise.results.columns import Table
from tiewise.settings import Span, flag
from tiewise.synthetic.columns import EVENTS, HIDDEN_STRENGTH, SUBSCRIBERS
from tiewise.tie_table.columns import (
    EXAMPLES,
    SIGNATURES,
    TIES,
    WEEKLY_GROUPS,
    Feature,
    tie_columns,
)

DOCS = Path(__file__).parent
NOTICE = "<!-- Written by `make docs` from the declarations in the code. Edit those. -->"

# One weekly share and one further burst gap stand for all of them.
_TIES = replace(TIES, columns=tie_columns(1, [Span.parse("1h")], overlap_series=True))
TABLES = {
    "ties": (_TIES, WEEKLY_GROUPS, EXAMPLES, SIGNATURES),
    "predict": PREDICT_TABLES,
    "score": (STRENGTH, PEOPLE),
    "validate": (VALIDATION,),
    "bridges": (PERCOLATION,),
    "persistence": PERSISTENCE_TABLES,
    "forecast": FORECAST_TABLES,
    "compare": COMPARE_TABLES,
    "ties`, `tiewise persistence` and `tiewise forecast": (ACTIVITY, REJECTED),
    "generate": (EVENTS, SUBSCRIBERS, HIDDEN_STRENGTH),
}


def columns_page() -> Iterator[str]:
    yield f"# Columns\n\n{NOTICE}\n"
    yield (
        "Times and durations are in seconds, and standard deviations are population ones. An `id` "
        "has the input's type: int64 or string. An undefined value is null, never NaN. Methods, "
        "and departures from the papers, are in [ties](ties.md), [prediction](prediction.md) and "
        "[persistence](persistence.md)."
    )
    for command, tables in TABLES.items():
        yield f"\n## From `tiewise {command}`"
        for table in tables:
            yield from _describe(table)


def _describe(table: Table) -> Iterator[str]:
    has_symbols = table is _TIES
    yield f"\n### `{table.name}/`\n\n{_sentence(table.meaning)}\n"
    if has_symbols:
        yield (
            "There is a `week_NN` for each weekly group, and a column like `bursts_1h` for each of "
            "`--burst-gaps`. Features with + in place of the paper's symbol are additions.\n"
        )
    heads = ["Column", *["Paper"] * has_symbols, "Type", "Meaning", "Null when"]
    yield _row(*heads)
    yield _row(*["---"] * len(heads))
    for column in table.columns:
        symbol = (column.symbol or "+") if isinstance(column, Feature) else ""
        cells = f"`{column.type}`", _sentence(column.meaning), column.null_when
        yield _row(f"`{column.name}`", *[symbol] * has_symbols, *cells)


def options_page() -> Iterator[str]:
    yield f"# Commands and options\n\n{NOTICE}\n"
    yield (
        "Every option is also a key in a TOML file given with `--config FILE` (`--burst-gap` is "
        "`burst_gap`, and INPUT is the list `inputs`), and a keyword of the "
        "[Python functions](python.md). The command line wins. One file can serve all commands, "
        "since each passes over the others' keys; [conf/](../conf) has examples. Spans are written "
        "`20s`, `5m`, `26h`, `28d` or `2w`.\n"
    )
    yield _row("Command", "Does")
    yield _row("---", "---")
    users: dict[tuple[str, str, str, str], list[str]] = {}
    for command, purpose in COMMANDS.items():
        kind = import_module(f"tiewise.commands.{command}").Options
        yield _row(
            f"`{' '.join(['tiewise', command, *map(str.upper, kind.positionals)])}`", purpose
        )
        for title, fields in sections(kind).items():
            for name, field in fields.items():
                option = title, flag(name), field.description or "", shown_default(field)
                users.setdefault(option, []).append(command)
    for title in dict.fromkeys(option[0] for option in users):
        yield f"\n## {title}\n"
        yield _row("Option", "Default", "Meaning", "Commands")
        yield _row(*["---"] * 4)
        for (section, name, meaning, default), commands in users.items():
            if section == title:
                takers = "all" if len(commands) == len(COMMANDS) else ", ".join(commands)
                yield _row(f"`{name}`", default, meaning, takers)


def _sentence(text: str) -> str:
    return text[0].upper() + text[1:].removesuffix(".") + "."


def _row(*cells: str) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"


def pages() -> dict[Path, str]:
    made = {"columns.md": columns_page(), "options.md": options_page()}
    return {DOCS / name: "\n".join(lines) + "\n" for name, lines in made.items()}


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text, encoding="utf-8")
