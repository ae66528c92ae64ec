import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tiewise.errors import InputError
from tiewise.kernels.bloom_filter import BloomFilter
from tiewise.tie_table.windows import Windows, set_bits, window_counts


@given(st.lists(st.integers(0, 500), min_size=1), st.integers(1, 600), st.integers(1, 60))
def test_masks_hold_the_windows_with_an_event(times, width, step):
    windows = Windows.within(0, 500, width, step)
    masks = windows.masks(np.array([0, len(times)]), np.sort(times))
    starts = range(0, 500 - width + 1, step)
    expected = [any(opens <= time < opens + width for time in times) for opens in starts] or [True]
    assert set_bits(masks[0], windows.number).tolist() == expected
    assert window_counts(np.array([0, 1]), masks)[0, : windows.number].tolist() == expected


def test_too_many_windows_are_refused():
    with pytest.raises(InputError, match=r"2,001 windows.*--step"):
        Windows.within(0, 2010, 10, 1)


def test_the_sieve_holds_every_subscriber_and_few_others():
    subscribers, size = np.arange(40_000) * 3, BloomFilter.size_for(40_000)
    sieve = BloomFilter.merged(
        (BloomFilter.of(part, size) for part in np.split(subscribers, 4)), size
    )
    assert sieve.may_hold(subscribers).all()
    assert 0 < sieve.may_hold(subscribers + 1).mean() < 0.01
