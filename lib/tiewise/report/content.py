"""What a report is made of. Every string here is plain text, never markup."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, NamedTuple

from matplotlib.figure import Figure


@dataclass(frozen=True)
class Plot:
    """One file in `figures/`. It is a column wide, so that a phone shows it at a readable size."""

    name: str
    description: str
    draw: Callable[[Figure], None]
    height: float = 3.0
    """In inches."""
    phone_height: float | None = None
    """Given for a plot that spans both columns, which is drawn again, narrower, for phones."""

    @property
    def is_wide(self) -> bool:
        return self.phone_height is not None


class Cell(NamedTuple):
    text: str
    style: Literal["", "code", "strong", "higher", "lower", "faint", "inset"] = ""
    aside: str = ""
    """Smaller text beside it."""


@dataclass(frozen=True)
class Listing:
    """A table on the page."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell | str]]
    """A row of one cell is a heading for those below it."""
    numeric: Sequence[int] = ()
    """The columns that are set flush right."""
    folded_as: str = ""
    """Given for a table that stays closed until this label is clicked."""


@dataclass(frozen=True)
class Exhibit:
    """Plots or tables under one title and caption."""

    anchor: str
    title: str
    caption: str
    plots: Sequence[Plot] = ()
    listings: Sequence[Listing] = ()


@dataclass(frozen=True)
class Finding:
    question: str
    answer: str
    evidence: str
    anchor: str
    """The exhibit that shows it."""
    caution: str = ""
    _: KW_ONLY
    id: str = ""
    """The name that programs know it by."""
    observed: float | None = None
    chance: float | None = None
    """What `observed` would be in data with no structure."""
    beyond_chance: bool | None = None
    """None where there is too little data to tell."""


Part = Exhibit | Finding | None
"""What a section yields. None stands for something that these results cannot show."""


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    introduction: str
    findings: Sequence[Finding]
    exhibits: Sequence[Exhibit]

    @classmethod
    def of(cls, anchor: str, title: str, introduction: str, parts: Iterable[Part]) -> Section:
        found = list(parts)
        findings = [part for part in found if isinstance(part, Finding)]
        exhibits = [part for part in found if isinstance(part, Exhibit)]
        return cls(anchor, title, introduction, findings, exhibits)
