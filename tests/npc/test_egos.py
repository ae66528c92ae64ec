import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tiewise.npc.archetypes import archetype_figure, archetypes
from tiewise.npc.columns import CONSISTENCIES, TYPES
from tiewise.npc.dispersion import describe
from tiewise.npc.egos import UNTYPED, Alphas, describe_egos
from tiewise.npc.settings import PersistenceSettings


def describe_one(values, trim):
    found = describe(np.array(values, float), np.array([0, len(values)]), trim)
    return {name: column.item() for name, column in found.items()}


def test_the_nine_estimators_by_hand():
    # The mean is 0.4, the median 0.7 and the quartiles 0.6 and 0.8, so -1 is an outlier.
    assert describe_one([0.9, -1, 0.7, 0.6, 0.8], 25) == pytest.approx(
        {
            "mean": 0.4,
            "std": 0.5**0.5,
            "mad": 2.8 / 5,
            "medad": 2.1 / 5,
            "iqr": 0.2,
            "qcd": 0.2 / 1.4,
            "tmd": 0.9 / 3,
            "tmedd": 0.2 / 3,
            "tmdt": 1.4 / 4,
            "tmeddt": 0.4 / 4,
        }
    )


@given(st.integers(0, 999), st.integers(1, 40), st.floats(0, 49))
def test_tmdt_matches_numpy(seed, size, trim):
    x = np.random.default_rng(seed).standard_cauchy(size)
    low, high = np.percentile(x, [trim, 100 - trim])
    inside = x[(x >= low - 1.5 * (high - low)) & (x <= high + 1.5 * (high - low))]
    expected = np.abs(inside - x.mean()).mean() if len(inside) else np.nan
    assert describe_one(x, trim)["tmdt"] == pytest.approx(expected, nan_ok=True)


def test_undefined_estimators_are_nan():
    found = describe_one([-1, 1], 12)
    assert [name for name, value in found.items() if np.isnan(value)] == ["qcd", "tmd", "tmedd"]


def egos_of(people, **settings):
    """Each person is a list of (alpha_jaccard, alpha_cosine), with None for uninformative."""
    person = np.repeat(np.arange(len(people)), [len(rows) for rows in people])
    alpha = np.array([row for rows in people for row in rows], float)
    alphas = Alphas(person, person, person, np.nan_to_num(alpha), np.isnan(alpha))
    return describe_egos(alphas, PersistenceSettings(**settings))


def test_types_and_consistency():
    people = [
        [(0.9, 0.1), (0.8, -0.1)],
        [(-0.9, 1), (-0.7, -1)],
        [(1, 0.5), (0, 0.5)],
        [(1, 1), (-1, 0)],
    ]
    egos = egos_of(people)
    assert [TYPES[t] for t in egos["type_jaccard"]] == ["loyal", "avoider", "switcher", "switcher"]
    assert [TYPES[t] for t in egos["type_cosine"]] == ["explorer", "switcher"] * 2
    assert [CONSISTENCIES[c] for c in egos["consistent"]] == list(CONSISTENCIES)
    strict = egos_of(people, switcher_above=0.6, loyal_above=0.9, avoider_below=-0.9)
    assert [TYPES[t] for t in strict["type_jaccard"]] == ["explorer"] * 3 + ["switcher"]


def test_uninformative_rows_count_in_the_mean_but_not_in_the_type():
    egos = egos_of([[(1, 1), (1, None)], [(1, None)]])
    assert egos["mean_alpha_cosine"].tolist() == [0.5, 0]
    assert egos["type_cosine"].tolist() == [TYPES.index("loyal"), UNTYPED]
    assert egos["consistent"].tolist() == [CONSISTENCIES.index("both"), UNTYPED]


def test_tmdt_tells_the_archetypes_apart_where_the_median_forms_cannot():
    found = archetypes(sizes=[50]).query("lapses == 'share'").set_index("archetype")
    assert found["tmdt"].iloc[:4].is_monotonic_increasing
    assert found["tmdt"].iloc[3:].is_monotonic_decreasing
    assert found.loc["bursty", "tmdt"] == pytest.approx(0.5, abs=0.03)
    assert found.loc["super loyal", "tmdt"] == pytest.approx(0.025, abs=0.003)
    assert found.loc["loyal", "tmedd"] == pytest.approx(found.loc["super loyal", "tmedd"], abs=0.01)


def test_the_figure_draws_the_table():
    table = archetypes(sizes=[10, 20], trials=5)
    (panel,) = [panel for panel in archetype_figure(table).axes if panel.get_title() == "tmdt"]
    assert sorted(x for line in panel.lines for x in line.get_xdata()) == sorted(table["tmdt"])
