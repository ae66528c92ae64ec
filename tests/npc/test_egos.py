import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tests.npc.graphs import planted_types, random_periods
from tests.npc.in_memory import npc
from tiewise.npc.archetypes import archetype_figure, archetypes
from tiewise.npc.columns import CONSISTENCIES, TYPES
from tiewise.npc.dispersion import describe
from tiewise.npc.egos import UNTYPED, Egos, EvidenceCounts, evidence_needed

both_nulls = pytest.mark.parametrize("null_model", ["rewiring", "degrees"])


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


def test_types_take_precedence_in_order_and_give_the_consistency():
    switcher, loyal, avoider, explorer, untyped = [9, 9, 0], [0, 9, 0], [0, 0, 9], [1] * 3, [-1] * 3
    people = [(loyal, explorer), (avoider, switcher), (switcher, loyal), (switcher, switcher)]
    types = Egos(None, {}, np.array([*people, (loyal, untyped)])).types(np.full((2, 3), 5))
    assert [TYPES[t] for t in types["type_jaccard"][:3]] == ["loyal", "avoider", "switcher"]
    assert types["type_cosine"][[0, 4]].tolist() == [TYPES.index("explorer"), UNTYPED]
    assert types["consistent"].tolist() == [*range(len(CONSISTENCIES)), UNTYPED]


@given(st.integers(0, 999), st.integers(0, 30))
def test_the_cutoff_from_histograms_is_benjamini_and_hochbergs(seed, planted):
    p = np.random.default_rng(seed).random((60, 2, 3))
    p[:planted] /= 100
    evidence = (-64 * np.log2(p)).astype(int)
    parts = [EvidenceCounts.of_egos(Egos(None, {}, part)) for part in np.split(evidence, 3)]
    expected = stats.false_discovery_control(2 ** (-evidence / 64), axis=0) < 0.05
    np.testing.assert_array_equal(evidence >= evidence_needed(parts), expected)


@both_nulls
@pytest.mark.parametrize(("periods", "spread"), [(2, 0), (2, 1.2), (6, 0), (6, 1.2)])
def test_random_people_are_explorers(null_model, periods, spread):
    random = np.random.default_rng(periods)
    edges = random_periods(random, random.lognormal(0, spread, 200), 1500, periods)
    found = npc(edges, 100, null_model=null_model)
    assert (found.egos[["type_jaccard", "type_cosine"]] == "explorer").mean().min() > 0.95
    assert found.retention["beyond_chance"] is False


@both_nulls
def test_the_p_values_allow_for_pairs_that_share_a_period(null_model):
    # Whoever meets the hubs in one period has more in common with every other period.
    edges = random_periods(np.random.default_rng(0), np.ones(600), 600, 8, hubs=[0.3, 0.3, 0.3])
    p = npc(edges, null_model=null_model).egos.filter(regex="^p_")
    assert (p < 0.01).mean().max() < 0.02


@both_nulls
def test_planted_types_are_found(null_model):
    found = npc(planted_types(np.random.default_rng(0)), 100, null_model=null_model)
    planted = np.repeat(["loyal", "avoider", "switcher", "explorer"], [10, 10, 10, 270])
    assert (found.egos["type_jaccard"] == planted).groupby(planted).mean().min() >= 0.9


@both_nulls
def test_retention_does_not_depend_on_degree_and_too_little_is_not_loyal(null_model):
    random, rows = np.random.default_rng(1), []
    for person, degree in enumerate([2] * 400 + [8] * 400):
        first, fresh = 1000 + random.choice(3000, (2, degree), replace=False)
        second = np.where(random.random(degree) < 0.3, first, fresh)
        rows += [(person, b, period, 1) for period, own in enumerate([first, second]) for b in own]
    edges = pd.DataFrame(rows, columns=["a", "b", "period", "weight"])
    found = npc(edges, 100, null_model=null_model, subscribers=range(800))
    egos = found.egos
    np.testing.assert_allclose(egos["retention"].groupby(egos.index // 400).mean(), 0.3, atol=0.04)
    assert found.retention["beyond_chance"]
    sure = egos[egos["p_loyal_jaccard"] < 0.001]
    assert set(sure["type_jaccard"]) == {"loyal", "explorer"}
    assert ((sure["type_jaccard"] == "loyal") == (sure["retention"] >= 0.5)).all()


def test_uninformative_rows_count_in_the_mean_but_not_in_the_type():
    lone = npc([{(0, 1): 1, (2, 3): 5}] * 2).egos.loc[0]
    assert lone["mean_alpha_cosine"] == 0
    assert lone[["type_cosine", "p_loyal_cosine"]].isna().all()
    assert lone["consistent"] == UNTYPED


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
