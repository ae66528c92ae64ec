import pytest

from tiewise.clock import DAY
from tiewise.tie_table.burst_gap import default_burst_gap


@pytest.mark.parametrize(
    ("days", "resolution", "gap"),
    [
        (5, None, "26h"),
        (14, 20, "26h"),
        (13.9, 20, "3h"),
        (5, 20, "1h"),
        (4.2, 20, "1h"),
        (2, 20, "30m"),
        (0, 20, "1m"),
        (1, 3600, "3h"),
        (9, 86_400, "26h"),
    ],
)
def test_only_short_snapshots_get_a_gap_in_proportion(days, resolution, gap):
    assert str(default_burst_gap(int(days * DAY), resolution)) == gap
