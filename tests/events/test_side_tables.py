"""Side tables are read by position, with or without a header."""

from types import SimpleNamespace

import pandas as pd
import pyarrow as pa
import pytest

from tests.input.plain import CASES, at, save, text_of
from tiewise import InputError
from tiewise.events.histories import People
from tiewise.events.ids import Ids
from tiewise.events.side_tables import (
    read_attributes,
    read_pairs,
    read_people,
    read_periods,
    require_match,
    side_fingerprint,
)
from tiewise.input import side_tables
from tiewise.input.settings import ReadSettings
from tiewise.input.values.ids import Spelling

STYLES = {
    "no header": lambda _, rows: text_of(rows),
    "header": lambda header, rows: text_of([header, *rows]),
    "semicolons, capitals": lambda header, rows: text_of(
        [map(str.upper, header), *rows], ";", "\r\n"
    ),
    "tabs": lambda _, rows: text_of(rows, "\t"),
    "title, empty rows": lambda header, rows: (
        "Our table\n\n" + text_of([header, *rows], end="\n\n")
    ),
    "padded title": lambda header, rows: "Our table,,\n,,\n" + text_of([header, *rows], end=",\n"),
    "header behind #": lambda header, rows: "\ufeff# " + text_of([header, *rows]),
    "quotes": lambda header, rows: text_of([[f'"{c}"' for c in r] for r in (header, *rows)], ", "),
}
each_style = pytest.mark.parametrize("style", STYLES.values(), ids=STYLES)


def events_with(engine=None, text_ids=True, **settings):
    return SimpleNamespace(
        engine=engine, ids=Ids(text_ids), spelling=Spelling(), settings=ReadSettings.parse(settings)
    )


def loaded(source, shape):
    return side_tables.load(source, None, shape).to_pydict()


@each_style
@pytest.mark.parametrize(
    "ids",
    [
        ["007", "7", "12"],
        ["user1", "user2", "user3"],
        ["Ana María", "NA", "Bo Li"],
        ["+34 600", "x", "+34 7"],
    ],
)
def test_lists_of_people(tmp_path, style, ids):
    [column] = loaded(
        save(tmp_path, style(["msisdn"], [[one] for one in ids])), side_tables.PEOPLE
    ).values()
    assert column == ids


@each_style
@pytest.mark.parametrize("ids", [["3", "1", "20"], ["ana", "bo", "cy"]])
def test_attributes(tmp_path, style, ids):
    rows = [[ids[0], "staff", ""], [ids[1], "staff", "NA"], [ids[2], "guest", "fr"]]
    file = save(tmp_path, style(["person", "role", "language"], rows))
    table = read_attributes(None, file, pa.string(), "--attributes")
    assert [c.to_pylist() for c in table.columns] == [
        ids,
        ["staff", "staff", "guest"],
        [None, "NA", "fr"],
    ]
    assert table.column_names[1].lower() == (
        "role" if "role" in file.read_text().lower() else "column 2"
    )


@pytest.mark.parametrize(
    ("text", "names", "people"),
    [
        ("badge,team\n1,a\n2,b\n", ["node", "team"], 2),
        ("who,team\n" + "".join(f"{n},red\n" for n in "abcdef"), ["node", "team"], 6),
        (",id,team\n0,7,a\n1,9,b\n", ["node", "team"], 2),
        ("1 red\n2  blue\n", ["node", "column 2"], 2),
        ("id,2019\n1,a\n1,a\n2\n", ["node", "2019"], 2),
        ('{"id": 1, "team": "a"}\n', ["node", "team"], 1),
    ],
)
def test_header_is_told_from_a_row(tmp_path, text, names, people):
    table = read_attributes(None, save(tmp_path, text), pa.string(), "--attributes")
    assert (table.column_names, len(table)) == (names, people)


@each_style
@pytest.mark.parametrize("pattern", ["%Y-%m-%d %H:%M", "%d/%m/%Y %H:%M", "%d.%m.%Y %H:%M:%S", None])
def test_periods(tmp_path, style, pattern):
    edges = pd.date_range("2019-06-12 10:30", periods=4, freq="12h", tz="Europe/Madrid")
    cells = [edge.strftime(pattern) if pattern else int(edge.timestamp()) for edge in edges]
    file = save(
        tmp_path, style(["start", "end", "label"], [[*cells[:2], "lunch"], [*cells[2:], ""]])
    )
    table = read_periods(events_with(timezone="Europe/Madrid"), file, "--periods").to_pydict()
    micros = [edge.value // 1000 for edge in edges]
    assert table == {"start": micros[::2], "end": micros[1::2], "label": ["lunch", None]}


def test_periods_share_the_events_origin_but_not_their_format():
    counted = read_periods(events_with(time_origin="2019-06-13"), [(0, 60)], "--periods")
    dated = read_periods(
        events_with(time_format="%d/%m/%Y"), [("2019-06-13", "2019-06-14")], "--periods"
    )
    assert counted["start"][0].as_py() == dated["start"][0].as_py() == at("2019-06-13") * 1e6


@each_style
def test_pairs(tmp_path, style):
    file = save(tmp_path, style(["one", "two", "closeness"], [[1, 2, 0.5], [3, 1, 2]]))
    assert list(loaded(file, side_tables.PAIRS).values())[:3] == [
        ["1", "3"],
        ["2", "1"],
        ["0.5", "2"],
    ]


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("periods", "01/02/2019,03/02/2019\n", "cannot be told apart"),
        ("periods", "start,end\n10,20\n30,noon\n", "'noon' in period 2 is not a time"),
        ("periods", "start,end\n10,20\n30,\n", "'' in period 2 is not a time"),
        ("periods", "start,end\n", "has no rows"),
        ("attributes", "id,team\n1,a\n1,b\n", "more than once"),
        ("attributes", "id,team\n1,a\n2,b,c\n3,d\n", "line 3: it has 3 fields"),
        ("attributes", "age,id\n30,1\n40,2\n", "its column id comes later"),
        ("attributes", "1\n2\n", "only one column"),
        ("attributes", "", "is empty"),
        ("attributes", "id,team\n1,é\n".encode("cp1252"), "--encoding"),
    ],
)
def test_faults_are_named(tmp_path, kind, text, message):
    file = save(tmp_path, text)
    with pytest.raises(InputError, match=f"--option: .*{message}"):
        if kind == "periods":
            read_periods(events_with(), file, "--option")
        else:
            read_attributes(None, file, pa.string(), "--option")


def test_ids_are_cast_to_the_type_of_the_events(engine, tmp_path):
    file = save(tmp_path, "id\n007\n+34\n5.0\nx\n9007199254740993\n99999999999999999999\n")
    [people] = read_people(events_with(engine, text_ids=False), file, "--subscribers").collect(
        People
    )
    assert people.keys.tolist() == [7, 34, 5, 2**53 + 1]
    frame = engine.spark.range(7, 8, 1, 1)
    [people] = read_people(events_with(engine), frame, "--subscribers").collect(People)
    assert people.keys.tolist() == Ids(True).keys(pa.array(["7"])).tolist()


def test_pairs_reach_spark(cluster_engine, tmp_path):
    file = save(tmp_path, "a;b;score\n1;2;0,5\n3;x;1\n4;5;\n")
    frame = read_pairs(cluster_engine, file.as_uri(), pa.int64(), "--labels")
    assert frame.columns == ["node_a", "node_b", "score"]
    assert sorted(map(tuple, frame.collect())) == [(1, 2, 0.5), (4, 5, None)]


def test_few_matches():
    require_match("--subscribers", matched=90, listed=10**6, people=100)
    for matched, message in ((0, "none of its ids"), (9, "only 9 of its 100 ids")):
        with pytest.raises(InputError, match=message):
            require_match("--subscribers", matched, listed=100, people=5000)


def test_fingerprint_follows_the_file(tmp_path):
    before = side_fingerprint(save(tmp_path, "1\n"), None)
    assert side_fingerprint(tmp_path / "calls.csv", None) == before
    assert side_fingerprint(save(tmp_path, "1\n2\n"), None) != before


@pytest.mark.parametrize(
    "text",
    [
        '"","i","j","w"\n"1","a","b",7\n"2","b","a",6\n"3","a","c",0\n',
        '"","one","two","w"\n"4","a","b",7\n"9","b","a",6\n"2","a","c",0\n',
        '"one" "two" "w"\n"1" "a" "b" 7\n"2" "b" "a" 6\n"3" "a" "c" 0\n',
        ",one,two,w\n0,a,b,7\n1,b,a,6\n2,a,c,0\n",
    ],
)
def test_row_numbers_are_passed_over(tmp_path, text):
    columns = loaded(save(tmp_path, text), side_tables.PAIRS).values()
    assert list(map("".join, columns)) == ["aba", "bac", "760"]


def test_labels_of_a_phone_study():
    columns = loaded(CASES / "phone-study-labels.csv", side_tables.PAIRS)
    assert list(columns) == ["source", "target", "weight", "date"]
    assert len(set(map(frozenset, zip(columns["source"], columns["target"], strict=True)))) == 5


def test_ids_under_no_name_are_not_row_numbers(tmp_path):
    file = save(tmp_path, ",team,floor\n1,a,x\n2,a,y\n3,b,y\n")
    assert loaded(file, side_tables.ATTRIBUTES)["column 1"] == ["1", "2", "3"]


def test_ids_are_spelt_as_the_events_are(tmp_path):
    rows = ["id,team", "600 000 001,a", "Ines <INES@mill.example>,b", "4101,c", "unknown,d"]
    file, spelling = save(tmp_path, "\n".join(rows)), Spelling(False, "ES", "phones")
    table = read_attributes(None, file, pa.string(), "--attributes", "utf-8", spelling)
    assert table["node"].to_pylist() == ["+34600000001", "ines@mill.example", "4101"]
