import io
from dataclasses import replace
from functools import partial
from itertools import combinations

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

import tiewise
from tests.report.village import FEATURE
from tiewise.report.content import Plot
from tiewise.report.drawing import draw, encode
from tiewise.report.observation import DAY, Observation, Stretch
from tiewise.report.plots.timeline import breaks, timeline


@pytest.fixture(scope="module")
def figures(village):
    with matplotlib.rc_context({"font.size": 30, "text.usetex": True}):
        drawn = tiewise.figures(village)
        assert matplotlib.rcParams["font.size"] == 30
    return drawn


def faults(figure):
    """Labels that run into each other or off the figure."""
    renderer, shown = FigureCanvasAgg(figure).get_renderer(), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", lambda text, _: shown.append(text))
        figure.draw(renderer)
    boxes = [
        (text.get_text(), text.get_window_extent(renderer).padded(-1))
        for text in shown
        if text.get_visible() and text.get_text().strip()
    ]
    page = figure.bbox
    cut = [text for text, box in boxes if not (page.contains(*box.min) and page.contains(*box.max))]
    return cut + [(a, b) for (a, one), (b, other) in combinations(boxes, 2) if one.overlaps(other)]


def test_the_check_of_labels_can_fail():
    def crowded(figure):
        figure.add_subplot().set_axis_off()
        for text, x in (("one", 0.5), ("other", 0.51), ("outside", 0.99)):
            figure.text(x, 0.5, text)

    assert faults(draw(Plot("crowded", "", crowded))) == ["outside", ("one", "other")]


def test_no_labels_collide_on_a_desktop_or_a_phone(figures, outline):
    phone = {f"{p.name} on a phone": draw(p, for_phone=True) for p in outline.plots if p.is_wide}
    found = {name: faults(figure) for name, figure in (figures | phone).items()}
    assert {name: labels for name, labels in found.items() if labels} == {}


def test_every_figure_has_marks_and_a_labelled_axis(figures):
    for name, figure in figures.items():
        assert all(axes.has_data() for axes in figure.axes), name
        assert any(axes.get_xlabel() for axes in figure.axes), name


def test_a_notebook_gets_the_figures_of_the_report(figures, village):
    assert set(figures) == {file.stem for file in (village / "figures").iterdir()}
    saved = (village / "figures/types.svg").read_text("utf-8")
    assert figures["types"]._repr_svg_() == saved


def test_a_dollar_is_no_formula_when_the_user_saves_a_figure(figures):
    figure = figures["feature-ranking"]
    assert FEATURE in [label.get_text() for label in figure.axes[0].get_yticklabels()]
    figure.savefig(io.BytesIO(), format="png", dpi=30)


def test_the_heat_map_shows_the_best_model_at_each_cutoff(figures, village):
    scores = pd.read_parquet(village / "scores").query("scenario == 'single'")
    heat = figures["feature-ranking"].axes[0]
    row = [label.get_text() for label in heat.get_yticklabels()].index("days with contact")
    best = scores.query("predictor == 'active_days'").groupby("percentile")["mcc"].max()
    assert list(heat.collections[0].get_array()[row]) == list(best)


def test_the_degree_curve_counts_each_person_once(figures, village):
    ties = pd.read_parquet(village / "ties")
    degrees = pd.concat([ties["node_a"], ties["node_b"]]).value_counts()
    x, y = figures["degrees"].axes[0].lines[0].get_data()
    assert list(y) == pytest.approx([(degrees >= degree).mean() for degree in x])


def steady(days, start=1_711_753_200):
    """From 30 March 2024, so that Madrid's clocks change on the second day."""
    times = np.arange(start, start + days * DAY, 300 if days < 14 else 3600)
    activity = pd.DataFrame({"time": times, "seconds": 300 if days < 14 else 3600, "events": 3})
    return Observation(Stretch(start, start + days * DAY), "Europe/Madrid", True, activity)


@pytest.mark.parametrize("days", [0.002, 0.3, 2.2, 27, 130, 4000])
def test_a_timeline_of_any_length_has_a_readable_axis(days):
    plot = Plot("", "", partial(timeline, observation=steady(days), windows=[], periods=[]), 3, 3)
    figure = draw(plot, for_phone=True)
    assert 2 <= len(figure.axes[0].get_xticks()) <= 6
    assert not faults(figure)


def test_breaks_are_numbered_on_their_own_day():
    observation = steady(2)
    start = observation.whole.start
    days = [Stretch(start + day * DAY + 28_800, start + day * DAY + 64_800) for day in (0, 1)]
    periods = {n: Stretch(day.start + 3600, day.start + 7200) for n, day in enumerate(days)}
    plot = Plot("", "", partial(breaks, observation=observation, days=days, periods=periods), 4, 4)
    figure = draw(plot)
    assert [[text.get_text() for text in axes.texts] for axes in figure.axes] == [["0"], ["1"]]
    assert not faults(figure)


def test_undated_events_are_drawn_without_dates():
    observation = replace(steady(20, start=0), dated=False)
    plot = Plot("", "", partial(timeline, observation=observation, windows=[], periods=[]))
    svg = encode(draw(plot), "svg").decode()
    assert "Days from time 0" in svg
    assert "Jan" not in svg
