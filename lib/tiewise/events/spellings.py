"""Refuse input in which one phone number has two spellings, and so would be two people."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import pyarrow as pa

from tiewise.engine.serialisation import DRIVER, Addressed, Inbox, scatter
from tiewise.errors import InputError
from tiewise.events.histories import Names
from tiewise.events.plan import Plan
from tiewise.input.records import RowCounts
from tiewise.input.values.phones import last_digits, region_spelt_twice
from tiewise.kernels.arrays import key_buckets
lazy from tiewise.engine.blocks import Blocks


class _Numbers(NamedTuple):
    text: pa.Array


def may_be_spelt_twice(plan: Plan, found: RowCounts) -> bool:
    """Numbers that are all national, or all a plus and digits, need no check."""
    is_settled = plan.spelling.exact or plan.spelling.phone_region
    return not is_settled and min(found.counts["international"], found.counts["not_e164"]) > 0


def check_spellings(blocks: Blocks, buckets: int, where: str) -> None:
    """Bring numbers together by their last digits, and compare those."""

    def send(_: int, names: Names) -> Iterator[Addressed]:
        is_number, digits = last_digits(names.text)
        numbers = _Numbers(names.text.filter(is_number))
        return scatter(numbers, key_buckets(digits, buckets), buckets)

    def compare(_: int, inbox: Inbox) -> Iterator[Addressed]:
        if (numbers := inbox.joined(_Numbers)) and (region := region_spelt_twice(numbers.text)):
            yield DRIVER, region

    _refuse(blocks.each(Names, send).group(buckets, compare).collect(str), where)


def check_names(blocks: Iterable[Names], where: str) -> None:
    """Make the same check on names that the driver holds."""
    numbers = (names.text.filter(last_digits(names.text)[0]) for names in blocks)
    _refuse([region for region in map(region_spelt_twice, numbers) if region], where)


def _refuse(regions: list[str], where: str) -> None:
    if regions:
        raise InputError(
            f"{where} has phone numbers in more than one spelling, such as with and without the "
            "country's prefix, so one person would count as two. Give the country in which they "
            f"were dialled, as in --phone-region {min(regions)}, or --exact-ids to keep them apart."
        )
