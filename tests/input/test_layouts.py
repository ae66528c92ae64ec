"""Files as people save them give the clean file's events, or an error that names the cause."""

import bz2
import gzip
import json
import os
import time

import pyarrow as pa
import pytest

from tests.input.plain import CALLS, CLEAN, HEADER, ROWS, at, parquet_bytes, save, text_of
from tiewise import InputError
from tiewise.input.formats.text import MAX_LINE

TABLE = [HEADER, *ROWS]
BODY = text_of(ROWS)
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
NOTES = ["note", '""Holt, Mira" <401>"', '"5 inch', r'"\"Bo\" <7>"', '"a"b']


def quoted(rows):
    return [[f'"{cell}"' for cell in row] for row in rows]


SAME_AS_CLEAN = {
    "clean": CALLS,
    "semicolons": text_of(TABLE, ";"),
    "tabs": text_of(TABLE, "\t"),
    "bars": text_of(TABLE, "|"),
    "runs of spaces": text_of(TABLE, "   "),
    "spaces and quotes": text_of(quoted(TABLE), " "),
    "CRLF": text_of(TABLE, end="\r\n"),
    "CR": text_of(TABLE, end="\r"),
    "BOM": "\ufeff" + CALLS,
    "no last line end": CALLS.rstrip(),
    "quotes": text_of(quoted(TABLE)),
    "quotes after spaces": text_of(quoted(TABLE), ", "),
    "spaces around values": text_of(TABLE, " , "),
    "empty rows": "\n" + text_of(TABLE, end="\n\n  \n,,,\n"),
    "comments": "# calls from caller to callee\n" + text_of(TABLE, end="\n# a, b, c, d\n"),
    "pasted from Markdown": f"```csv\n{CALLS}```\n",
    "header behind #": "# " + CALLS,
    "title": "Calls from June to July by date\n\n" + CALLS,
    "padded title": "Calls,,,\nExported,2019-07-01,,\n,,,\n" + CALLS,
    "Excel's separator line": "sep=;\n" + text_of(TABLE, ";"),
    "reversed columns": text_of([row[::-1] for row in TABLE]),
    "empty last column": text_of(TABLE, end=",\n"),
    "rows with an empty field more": text_of([HEADER]) + text_of(ROWS, end=",\n"),
    "row numbers": text_of([[n or "", *row] for n, row in enumerate(TABLE)]),
    "row numbers with no name, as R writes": text_of(
        [HEADER, *([n, *r] for n, r in enumerate(ROWS, 1))], "\t"
    ),
    "two files end to end": text_of([HEADER, *ROWS[:2]]) + "\ufeff" + text_of([HEADER, *ROWS[2:]]),
    "sorted with its header": text_of(sorted(TABLE)),
    "awkward notes": text_of(
        [
            [*HEADER, "note"],
            *([*r, n] for r, n in zip(ROWS, ['"a, ""b"""', '5" disk', "", "#1"], strict=True)),
        ]
    ),
    "line breaks in notes": text_of(
        [[*HEADER, "note"], *([*row, '"one\n\n# two,"'] for row in ROWS)]
    ),
    "stray quotes in notes": text_of(
        [[*row[:2], note, *row[2:]] for row, note in zip(TABLE, NOTES, strict=True)]
    ),
    "quotes that would swallow rows": text_of(
        [[*row, note] for row, note in zip(TABLE, ["note", '"so', "", "", 'a 5"'], strict=True)]
    ),
    "stray bytes in notes": text_of([[*row, "año"] for row in TABLE]).encode("cp1252"),
    "rows that end before their notes": text_of([[*HEADER, "note", "cell"], *ROWS]),
    "a line of SQL types": text_of([HEADER, ["VARCHAR(50)"] * 3 + ["INTEGER"], *ROWS]),
    "JSON array": json.dumps(OBJECTS),
    "indented JSON array": json.dumps(OBJECTS, indent=2),
    "gzip": gzip.compress(CALLS.encode()),
    "bzip2": bz2.compress(CALLS.encode()),
    "JSON Lines": "".join(json.dumps(item) + "\n" for item in OBJECTS),
}


@pytest.mark.parametrize("variant", SAME_AS_CLEAN)
def test_variant_gives_the_clean_events(reader, tmp_path, variant):
    read = reader(save(tmp_path, SAME_AS_CLEAN[variant]))
    assert read.events == CLEAN
    comments = {"comment_lines": 6} if variant == "comments" else {}
    assert read.accounting == {"rows_read": 4 + sum(comments.values()), "events": 4, **comments}


@pytest.mark.parametrize(
    "header",
    [
        "Sender,Recipient,DateTime,Call Duration",
        " FROM , TO , date , duration_s",
        "src,dst,t,Duration (seconds)",
        "i,j,time,durationSec",
        "msisdn,msisdn_counterpart,datetime,duration",
        "caller_id,recipient_id,timestamp,duration",
        "A Number,B Number,timestamp,call_duration",
    ],
)
def test_usual_names(reader, tmp_path, header):
    assert reader(save(tmp_path, f"{header}\n{BODY}")).events == CLEAN


@pytest.mark.parametrize(
    ("name", "separator", "seconds"),
    [("Duration (min)", ",", 120), ("duration_ms", ",", 0.002), ("duration (min)", " ", 120)],
)
def test_unit_after_a_name(reader, tmp_path, name, separator, seconds):
    text = text_of([["from", "to", "t", name], ["a", "b", 1, 2], ["a", "b", 2, 2]], separator)
    assert [event[3] for event in reader(save(tmp_path, text)).events] == [seconds] * 2


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("A_PARTY,B_PARTY,START,duration\n" + BODY, "source=A_PARTY,target=b party,time=START"),
        ("to,from,time,duration\n" + BODY, "source=to,target=from"),
        (BODY, "source,target,time,duration"),
        (text_of(ROWS, " "), "source,target,time,duration"),
        (text_of(ROWS, " ").replace(" ", "\t", 1), "source,target,time,duration"),
        ("x,y,z,w\n" + BODY, "source,target,time,duration"),
        (text_of([["x", *row, "y"] for row in ROWS]), "_,source,target,time,duration"),
        (BODY, "source=_c0,target=_c1,time=_c2,duration=_c3"),
    ],
)
def test_mapped_columns(reader, tmp_path, content, columns):
    assert reader(save(tmp_path, content), columns=columns).events == CLEAN


def test_spoilt_first_row_is_not_taken_for_a_header(reader, tmp_path):
    file = save(tmp_path, "Messages\n1 2 NaN\n1 2 20\n2 1 30\n")
    read = reader(file, format="snap", max_rejected=1)
    assert read.accounting == {"rows_read": 3, "events": 2, "rejected": 1}
    assert "title above the table: 1" in read.summary


def test_ignored_columns_are_listed(reader, tmp_path):
    text = text_of([[*HEADER, "cell"], *([*row, "x"] for row in ROWS)])
    assert "Ignored columns: cell." in reader(save(tmp_path, text)).summary


MANY = CALLS + "".join(f"{n},{n * 7919},2019-06-03 00:00:00,{n}\n" for n in range(1, 90_000))
REFUSED = {
    "no header": (BODY, "no header.*--columns.*--format"),
    "no header, a comment": ("# from caller to callee by time\n1 2 30\n2 3 40\n", "no header"),
    "unknown names": ("x,y,when\n1,2,30\n", "source or target or time.*x, y, when.*--columns"),
    "no time": ("caller,callee,n\n1,2,30\n", "no column for time.*caller, callee, n"),
    "two sources": ("caller,src,to,t\n1,2,3,4\n", "could be the source: caller and src"),
    "one name twice": ("from,to,t,t\n1,2,3,4\n", "could be the time"),
    "date and time": ("from,to,date,time\n1,2,2019-06-02,05:28\n", r"concat\(date, ' ', time\)"),
    "other separator": (CALLS.replace(",", "~").replace(" ", "T"), "--separator"),
    "another header below": (CALLS + "callee,caller,timestamp,duration\n" + BODY, "second header"),
    "ids that a spreadsheet rounded": ("from,to,t\n3.46E+11,5,1\n3.47E+11,5,2\n", "rounded them"),
    "ids that became floats": ("from,to,t\n1,2.0,1\n2,1.0,2\n2,,3\n", "would count as two"),
    "cp1252": (CALLS.replace("Ana", "Añá").encode("cp1252"), "--encoding"),
    "cp1252 far down": ((MANY + "Añá,b,2019-06-03,1\n").encode("cp1252"), "--encoding"),
    "UTF-16": (CALLS.encode("utf-16"), "--encoding"),
    "UTF-16 with no BOM": (CALLS.encode("utf-16-le"), "--encoding"),
    "empty": ("", "calls.csv is empty"),
    "blank": ("\n \n", "calls.csv is empty"),
    "header only": (text_of([HEADER]), "calls.csv has no rows"),
    "truncated gzip": (gzip.compress(MANY.encode())[:-900], "calls.csv is truncated"),
    "truncated Parquet": (parquet_bytes(pa.table({"t": [1]}))[:-9], "calls.csv is truncated"),
    "workbook": (b"PK\x03\x04rest", "Save it as CSV"),
    "JSON around the array": ('{\n"calls": [{"from": 1,\n"to": 2}]}', "no other object around"),
    "truncated JSON array": ('[{"from": 1, "to": 2, "t": 3},\n{"from": 1', "truncated"),
    "long line": (CALLS + "x" * (2 * MAX_LINE), "1,048,576 characters"),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_fault_is_named(reader, tmp_path, fault):
    content, message = REFUSED[fault]
    with pytest.raises(InputError, match=message):
        reader(save(tmp_path, content))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_encoding_option(reader, tmp_path, encoding):
    file = save(tmp_path, CALLS.replace("Ana", "Añá").encode(encoding))
    assert reader(file, encoding=encoding).events[1][0] == "Añá"


def test_each_file_by_its_own_header_and_once(reader, tmp_path):
    first = save(tmp_path, text_of([HEADER, *ROWS[:2]]), "a [old]/one.csv")
    save(tmp_path, text_of([row[::-1] for row in (HEADER, ROWS[2])], ";"), "a [old]/two.CSV")
    late = pa.table({"to": ["007"], "from": [7], "t": [int(CLEAN[3][2] * 1000)], "duration": [0]})
    save(tmp_path, parquet_bytes(late), "a [old]/deeper/three.parquet")
    save(tmp_path, text_of([HEADER]), "a [old]/none.csv")
    for litter in ("_SUCCESS", ".one.csv.crc", "part-00003"):
        save(tmp_path, "", f"a [old]/{litter}")
    inputs = [first.parent, first, first.parent / "*.csv", first.as_uri()]
    # Hadoop's file systems show no links.
    if "mount" not in getattr(reader, "keywords", ()):
        inputs.append(tmp_path / "link.csv")
        inputs[-1].symlink_to(first)
    assert reader(*inputs).events == CLEAN


@pytest.mark.parametrize(
    ("name", "message"),
    [("gone.csv", "gone.csv does not exist"), ("*.csv", "No file matches"), ("", "holds no files")],
)
def test_missing_input(reader, tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        reader(tmp_path / name)


def test_json_values_of_changing_types(reader, tmp_path):
    lines = [
        '{"from": 1, "to": 2, "t": 10, "extra": {"to": 9}}',
        '{"t": 20.5, "to": 9007199254740993, "from": 1, "duration": 3}',
        '{"from": 1, "to": 2, "t": 30',
        '{"from": 1, "t": 40, "duration": "00:01:00", "to": 3}',
    ]
    read = reader(save(tmp_path, "\n".join(lines)), max_rejected="50%")
    assert read.events == [(1, 2, 10, None), (1, 2**53 + 1, 20.5, 3), (1, 3, 40, 60)]
    assert read.rejected == [(3, "it is not a JSON object", lines[2])]


def test_partitions_outside_the_observation_are_not_opened(reader, tmp_path):
    for row in ROWS:
        save(tmp_path, text_of([HEADER, row]), f"dt={row[2][:10]}/calls.csv")
    save(tmp_path, b"PAR1 damaged", "dt=2019-05-01/calls.parquet")
    settings = {"end": "2019-06-15", "lookback": "3d", "max_lateness": "7d"}
    read = reader(tmp_path, **settings)
    assert read.events == CLEAN[1:3]
    assert (read.report.start, read.report.end) == (
        at("2019-06-12") * 1e6,
        at("2019-06-15") * 1e6,
    )
    assert "2 files dated outside the observation were not opened" in read.summary

    save(tmp_path, CALLS, "dt=2019-08-01/calls.csv")
    assert reader(tmp_path, **settings).opened.fingerprint == read.opened.fingerprint
    os.utime(tmp_path / "dt=2019-06-13/calls.csv", (0, time.time() + 5))
    assert reader(tmp_path, **settings).opened.fingerprint != read.opened.fingerprint


@pytest.mark.parametrize("folder", ["dt=2019-06-01", "year=2019/month=6", "date=20190618"])
def test_monthly_and_late_partitions_are_kept(reader, tmp_path, folder):
    save(tmp_path, CALLS, f"{folder}/calls.csv")
    read = reader(tmp_path, start="2019-06-12", end="2019-06-15", max_lateness="7d")
    assert read.events == CLEAN[1:3]


def test_partition_as_channel(reader, tmp_path):
    save(tmp_path, text_of([HEADER, *ROWS[:2]]), "channel=Voice/calls.csv")
    save(tmp_path, text_of([HEADER, *ROWS[2:]]), "channel=sms/calls.csv")
    read = reader(tmp_path, channel="voice")
    assert (read.events, read.accounting["other_channels"]) == (CLEAN[:2], 2)
    with pytest.raises(InputError, match="can choose from: sms, voice"):
        reader(tmp_path, channel="call")


@pytest.mark.parametrize("header", ["from,to,t,secs,secs", "from,to,t,Secs,secs"])
def test_a_name_that_two_columns_have_is_chosen_by_its_place(reader, tmp_path, header):
    file = save(tmp_path, f"{header}\n1,2,3,40,50\n1,2,4,1,2\n")
    with pytest.raises(InputError, match=r"could be the duration: .ecs 4 and secs 5"):
        reader(file, columns="duration=secs")
    assert reader(file, columns="duration=secs 5").totals == (2, 1, 52)
