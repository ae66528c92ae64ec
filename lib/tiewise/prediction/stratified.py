"""The target by a predictor's rank, among ties with about the same number of contacts."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from tiewise.kernels.arrays import Floats
from tiewise.prediction.ranks import Ranked

_BAND_STARTS = (1, 2, 4, 10, 30, 100)
_MOST_GROUPS = 10
_GROUP_TIES = 20  # a band gets a group for this many ties


def stratify(
    ranked: Mapping[str, Ranked], contacts: Floats, target: Floats
) -> Iterator[dict[str, Any]]:
    for start, end in zip(_BAND_STARTS, (*_BAND_STARTS[1:], np.inf), strict=True):
        members = np.flatnonzero((contacts >= start) & (contacts < end))
        groups = min(len(members) // _GROUP_TIES, _MOST_GROUPS)
        if groups < 2:
            continue
        band = {"band": _label(start, end), "min_contacts": start}
        for name, column in ranked.items():
            within = column.among(members).binned(groups)
            for group, rank in enumerate(within.levels):
                values = target[members[within.codes == group]]
                p10, p90 = np.percentile(values, [10, 90])
                spread = {"ties": len(values), "mean": values.mean(), "p10": p10, "p90": p90}
                yield {"predictor": name, **band, "rank": rank, **spread}


def _label(start: int, end: float) -> str:
    if end == np.inf:
        return f"{start}+"
    return str(start) if end == start + 1 else f"{start}–{end - 1}"
