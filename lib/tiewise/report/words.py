"""Numbers, times and names as the report writes them."""

import unicodedata
from collections.abc import Iterable

_SPAN_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60), ("second", 1))
_PLURALS = {"person": "people"}


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun if number == 1 else _PLURALS.get(noun, noun + 's')}"


def decimal(value: float, digits: int = 2, signed: bool = False) -> str:
    return f"{value:{'+' * signed}z.{digits}f}".replace("-", "−")


def percent(share: float) -> str:
    """Never rounds some to none, or most to all."""
    if 0 < share < 0.0005:
        return "under 0.1%"
    if 0.9995 <= share < 1:
        return "over 99.9%"
    return f"{share:.1%}" if 0 < share < 0.1 or 0.99 < share < 1 else f"{share:.0%}"


def compact(value: float) -> str:
    """1.2k, 34M."""
    value = float(f"{value:.3g}")
    for suffix, size in (("bn", 1e9), ("M", 1e6), ("k", 1e3)):
        if abs(value) >= size:
            return f"{value / size:g}{suffix}"
    return f"{value:g}"


def span(seconds: float) -> str:
    """In the largest unit of which there are at least two, or exactly one."""
    fitting = (unit for unit in _SPAN_UNITS if seconds >= 2 * unit[1] or seconds == unit[1])
    name, size = next(fitting, _SPAN_UNITS[-1])
    amount = round(float(seconds) / size, 1 if seconds < 10 * size else 0)
    return f"{amount:,g} {name}{'s' * (amount != 1)}"


def listed(items: Iterable[str], most: int = 5) -> str:
    names = list(items)
    if len(names) > most:
        names[most - 1 :] = [f"{len(names) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def sentences(*parts: object) -> str:
    """The parts that are text, so that a sentence can be given as `condition and "..."`."""
    return " ".join(part for part in parts if isinstance(part, str) and part)


def printable(text: object, longest: int = 60) -> str:
    """Text from a user's file, cut to fit. Control characters would make an SVG unreadable."""
    shown = "".join(
        " " if unicodedata.category(letter) in ("Cc", "Cs") or letter in "\ufffe\uffff" else letter
        for letter in str(text)
    )
    return shown if len(shown) <= longest else shown[: longest - 1].rstrip() + "…"
