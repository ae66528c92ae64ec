import pytest

from tiewise.report import words
from tiewise.report.predictors import Names


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (words.count(1, "person"), "1 person"),
        (words.count(1200, "person"), "1,200 people"),
        (words.decimal(-0.001), "0.00"),
        (words.decimal(-0.25, signed=True), "−0.25"),
        (words.percent(0), "0%"),
        (words.percent(0.00001), "under 0.1%"),
        (words.percent(0.034), "3.4%"),
        (words.percent(0.997), "99.7%"),
        (words.percent(0.99999), "over 99.9%"),
        (words.compact(999_999), "1M"),
        (words.compact(2500), "2.5k"),
        (words.span(3600), "1 hour"),
        (words.span(26 * 3600), "26 hours"),
        (words.span(2.5 * 86_400), "2.5 days"),
        (words.listed("a"), "a"),
        (words.listed("abc", 3), "a, b and c"),
        (words.listed("abcd", 3), "a, b and 2 more"),
        (words.printable("a\x00b\n<$>"), "a b <$>"),
        (words.printable("abcdef", 4), "abc…"),
    ],
)
def test_wording(written, expected):
    assert written == expected


def test_predictors_get_plain_names_and_the_users_keep_theirs():
    names = Names({"week_01": "Sat–Sun 12–16", "week_02": "Mon–Fri 08–10, Sat 09–12, Sun 10–11"})
    columns = ["active_days", "bursts_6h", "week_01", "week_02", "week_03", "week_end", "my_km"]
    assert list(map(names, columns)) == [
        "days with contact",
        "bursts at a 6h gap",
        "share on Sat–Sun 12–16",
        "weekly group 2",
        "weekly group 3",
        "week_end",
        "my_km",
    ]
