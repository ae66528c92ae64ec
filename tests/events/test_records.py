"""What is particular to call records: sides, snapshots, duplicates, presets and accounting."""

import random
from collections import Counter

import networkx
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.input.plain import at, save, text_of
from tests.input.transports import Read
from tiewise import InputError
from tiewise.events.consolidation import Merging, consolidate
from tiewise.events.ids import Ids
from tiewise.events.packing import Records
from tiewise.input.settings import InputSettings
from tiewise.kernels.arrays import mix, mix_pair

DAY = 86_400


def table(folder, header, *rows):
    return save(folder, text_of([header.split(","), *rows]))


@pytest.mark.parametrize(
    ("out", "into"), [("out", "in"), ("Outgoing", "Incoming"), ("true", "false"), ("MOC", "MTC")]
)
@pytest.mark.parametrize("oriented", [False, True])
def test_two_sides_are_one_event(reader, tmp_path, out, into, oriented):
    rows = [
        ["a", "b", 100, 60, out],
        ["b", "a", 130, 60, into],
        ["b", "a", 500, 60, into],  # 31 s before the next, so another call
        ["a", "b", 531, 60, out],
        ["a", "b", 900, 10, out],
        ["b", "a", 900, 11, into],  # another duration
        ["a", "x", 950, "", into],
    ]
    if oriented:
        rows = [[*(row[:2] if row[4] == out else row[1::-1]), *row[2:]] for row in rows]
    people = "caller,callee" if oriented else "msisdn,counterpart"
    read = reader(table(tmp_path, f"{people},time,duration,direction", *rows))
    calls = [(100, 60), (500, 60), (531, 60), (900, 10), (900, 11)]
    assert read.events == [*(("a", "b", *call) for call in calls), ("x", "a", 950, None)]
    assert read.accounting == {"rows_read": 7, "events": 6, "paired_sides": 1}
    assert read.served == {"a", "b"}


def test_call_id_decides_before_duration(reader, tmp_path):
    rows = [
        ["a", "b", 100, "", "out", "c1"],
        ["b", "a", 300, 61, "in", "c1"],
        ["a", "b", 500, 5, "out", "c2"],
        ["b", "a", 500, 5, "in", "c3"],
        ["a", "b", 700, 7, "out", "c4"],
        ["b", "a", 702, 7, "in", ""],
        ["b", "a", 9 * DAY, 5, "in", "c2"],  # the id, used again
    ]
    read = reader(table(tmp_path, "served,other,time,duration,direction,call_id", *rows))
    assert [e[2:] for e in read.events] == [(100, 61), (500, 5), (500, 5), (700, 7), (9 * DAY, 5)]


def test_call_across_the_edge_is_in_one_observation(reader, tmp_path):
    rows = [["a", "b", t, 5, "out"] for t in (10, 99, 150, 160)] + [["b", "a", 101, 5, "in"]]
    file = table(tmp_path, "served,other,time,duration,direction", *rows)
    assert (reader(file, end=100).times, reader(file, start=100).times) == ([10, 99], [150, 160])


def test_direction_under_another_name_is_noticed(reader, tmp_path):
    rows = [["a", "b", 1, "MOC"], ["b", "a", 2, "MTC"], ["a", "b", 90, "MOC"]]
    file = table(tmp_path, "msisdn,counterpart,time,rec", *rows)
    with pytest.raises(InputError, match="--columns direction=rec"):
        reader(file)
    assert reader(file, columns="direction=rec").times == [1, 90]
    assert reader(file, columns="direction=_").times == [1, 2, 90]


def test_numeric_direction_is_read_only_if_its_name_explains_it(reader, tmp_path):
    rows = [["a", "b", 1, 1], ["a", "b", 90, 0]]
    assert [e[0] for e in reader(table(tmp_path, "served,other,t,incoming", *rows)).events] == [
        "b",
        "a",
    ]
    with pytest.raises(InputError, match="neither in nor out: '1'"):
        reader(table(tmp_path, "served,other,t,direction", *rows))


def test_duplicates_are_kept_counted_or_dropped(reader, tmp_path):
    rows = [["a", "b", 1, "x"]] * 3 + [["a", "b", 1, "y"], ["b", "a", 1, "x"], ["a", "b", 2, "x"]]
    file = table(tmp_path, "from,to,t,cell", *rows)
    kept = reader(file)
    assert len(kept.events) == 6
    assert "3 rows repeat another" in kept.summary
    dropped = reader(file, deduplicate=True)
    assert dropped.accounting == {"rows_read": 6, "events": 4, "duplicates_dropped": 2}


def test_snapshots_merge(reader, tmp_path):
    rows = [
        [60, 2, 1],
        [20, 1, 2],
        [40, 1, 2],
        [40, 2, 1],
        [100, 1, 2],
        [120, 1, 2],
        [80, 1, 3, "A"],
    ]
    read = reader(save(tmp_path, text_of(rows, "\t")), format="sociopatterns")
    contacts = [({*event[:2]}, *event[2:]) for event in read.events]
    assert contacts == [({"1", "2"}, 20, 60), ({"1", "3"}, 80, 20), ({"1", "2"}, 100, 40)]
    assert read.accounting == {
        "rows_read": 7,
        "events": 3,
        "merged_snapshots": 3,
        "repeated_snapshots": 1,
    }
    assert read.report.timeline.last_snapshot == 120e6
    assert not read.report.plan.directed


def test_mass_mailings(reader, tmp_path):
    rows = [["a", n, 10.5] for n in "bcd"] + [["a", "b", 11], ["e", "b", 10], ["e", "c", 10]]
    read = reader(table(tmp_path, "from,to,t", *rows, rows[-1]), max_recipients=2, deduplicate=True)
    assert [event[:2] for event in read.events] == [("e", "b"), ("e", "c"), ("a", "b")]
    assert read.accounting["mass_mailings"] == 3


def test_rejected_rows(reader, tmp_path):
    bad = ["a,b,soon,1", "a,b", "a,b,5,1,2", 'a,"b,5,1']
    good = [f"a,b,{t},1" for t in range(396)]
    file = save(tmp_path, "\n".join(["from,to,t,duration", *bad, *good]))
    assert reader(file).rejected == [
        (2, "its time cannot be read", bad[0]),
        (3, "it has 2 fields where 4 are expected", bad[1]),
        (4, "it has 5 fields where 4 are expected", bad[2]),
        (5, "it has an unclosed or stray quote", bad[3]),
    ]
    with pytest.raises(InputError, match=r"(?s)4 of 400 rows.*calls.csv, line 2.*'soon'"):
        reader(file, max_rejected="0.9%")


def test_strays(reader, tmp_path):
    start = int(at("2019-06-01"))
    rows = [["a", "b", start + 3600 * hour] for hour in range(240)]
    file = table(tmp_path, "from,to,t", *rows, ["a", "b", 0], ["a", "b", start * 2])
    with pytest.raises(InputError, match=r"2 of 242 events.*--start 2019-06-01 --end 2019-06-11"):
        reader(file)
    assert len(reader(file, start="2019-06-01", end="2019-06-11").events) == 240

    near = reader(table(tmp_path, "from,to,t", *rows, ["a", "b", start - 29 * DAY]))
    assert "no events for 29.0 days" in near.summary
    many = reader(table(tmp_path, "from,to,t", *rows, *[["a", "b", start - 90 * DAY]] * 3))
    assert "no events for 90.0 days" in many.summary


def test_max_gap(reader, tmp_path):
    file = table(tmp_path, "from,to,t", ["a", "b", 0], ["c", "d", 600], ["a", "b", 700])
    assert len(reader(file, max_gap="10m").events) == 3
    with pytest.raises(InputError, match="from 0 s to 600 s, and --max-gap allows 599s"):
        reader(file, max_gap="599s")
    with pytest.raises(InputError, match="from 700 s to 2000 s"):
        reader(file, max_gap="10m", end=2000)


T0, T1 = "2020-01-01 00:00:42", "2020-01-02 10:00:00"
PRESET_SAMPLES = {
    "snap": f"# Directed temporal network\n# SRC DST UNIXTS\nu v {at(T0):.0f}\nv u {at(T1):.0f}\n",
    "konect": f"% asym positive\n% 2 2 2\nu v 1 {at(T0):.0f}\nv u\t1\t{at(T1):.0f}\n",
    "flowdb": "id,outgoing,datetime,duration,network,msisdn,msisdn_counterpart,location_id\n"
    f"k1,t,{T0}+00,25,,u,v,c9\nk1,f,{T0}+00,25,,v,u,c2\nk2,f,{T1}+00,0,,u,v,c9\n",
    "cider": "txn_type,caller_id,recipient_id,timestamp,duration,caller_antenna,international\n"
    f"call,u,v,{T0},25.0,A1,domestic\ntext,v,u,{T1},0.0,A2,domestic\n",
    "asterisk": '"","u","v","office","""Desk, front"" <u>","SIP/u-01","SIP/v-02","Dial","SIP/v,20",'
    f'"{T0}","2020-01-01 00:00:47","2020-01-01 00:01:12",30,25,"ANSWERED","DOCUMENTATION"\n'
    '"","v","u","office","""Lab"" <v>","SIP/v-03","SIP/u-04","Dial","SIP/u,20",'
    f'"{T1}",,"2020-01-02 10:00:20",20,0,"NO ANSWER","DOCUMENTATION","1577959200.3",""\n',
    "bandicoot": "interaction,direction,correspondent_id,datetime,call_duration,antenna_id\n"
    f"call,out,v,{T0},25,13\ncall,in,v,{T1},0,13\n",
}


@pytest.mark.parametrize("preset", PRESET_SAMPLES)
def test_presets(reader, tmp_path, preset):
    save(tmp_path, PRESET_SAMPLES[preset], "u.csv")
    if preset == "bandicoot":
        save(tmp_path, PRESET_SAMPLES[preset].splitlines()[0] + f"\ncall,in,u,{T0},25,4\n", "v.csv")
    durations = (None, None) if preset in ("snap", "konect") else (25, 0)
    read = reader(tmp_path, format=preset)
    assert read.events == [("u", "v", at(T0), durations[0]), ("v", "u", at(T1), durations[1])]
    assert read.served == ({"u", "v"} if preset in ("flowdb", "bandicoot") else set())


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"format": "snapp"}, "Did you mean snap"),
        ({"columns": "source,taget,time"}, "Did you mean target"),
        ({"columns": "source,time"}, "needs source, target and time"),
        ({"timezone": "Europe/Madird"}, "Did you mean Europe/Madrid"),
        ({"lookback": "3d"}, "--lookback needs --end"),
        ({"max_rejected": "5"}, "write 5%"),
        ({"encoding": "klingon"}, "not an encoding"),
        ({"table": "calls"}, "either INPUT"),
    ],
)
def test_faulty_settings(values, message):
    with pytest.raises(InputError, match=message):
        InputSettings.parse({"inputs": ["calls.csv"], **values})


def colliding_ids():
    """Two ids with one key under the first salt: the second word undoes the first's difference."""

    def state(word):
        return int(mix(np.uint64(mix_pair(0, 16) ^ int.from_bytes(word))))

    wanted = state(b"aaaaaaaa") ^ int.from_bytes(b"bbbbbbbb")
    for number in range(10**7):
        first = b"%08d" % number
        if (second := (wanted ^ state(first)).to_bytes(8)).isalnum():
            return "aaaaaaaabbbbbbbb", (first + second).decode()
    raise AssertionError("no collision was found")


def test_hash_collision_merges_nobody(reader, tmp_path):
    one, other = colliding_ids()
    assert len(set(Ids(True).keys(pa.array([one, other])))) == 1
    read = reader(table(tmp_path, "from,to,t", [one, "x", 1], [other, "x", 2], [one, other, 3]))
    assert [event[:2] for event in read.events] == [(one, "x"), (other, "x"), (one, other)]


dirty_rows = st.lists(
    st.tuples(
        st.sampled_from(["a", "b", "c", ""]),
        st.sampled_from(["a", "b", "d"]),
        st.sampled_from([0, 20, 40, 45, 200, 999, "never"]),
        st.sampled_from(["", "5", "5.0", "-1", "long", "1,2,3"]),
        st.sampled_from(["in", "out", "out", "sideways"]),
        st.sampled_from(["call", "call", "text"]),
    ),
    max_size=60,
)
options = st.fixed_dictionaries(
    {},
    optional={
        "deduplicate": st.just(True),
        "resolution": st.just("20s"),
        "channel": st.just("call"),
        "end": st.just(500),
        "max_recipients": st.just(2),
        "columns": st.just("direction=_"),
    },
)


@settings(max_examples=60)
@given(dirty_rows, options)
def test_every_row_is_accounted_for_in_any_order(tmp_path_factory, rows, chosen):
    rows = [*rows, *(("y", "z", t, 1, "out", "call") for t in (1, 300))]
    folder, header = (
        tmp_path_factory.mktemp("dirty"),
        "msisdn,counterpart,t,duration,direction,channel",
    )
    read = Read(table(folder, header, *rows), max_rejected=1, **chosen)
    counts = dict(read.accounting)
    assert counts.pop("rows_read") == len(rows) == sum(counts.values())
    assert (counts["events"], counts.get("rejected", 0)) == (len(read.events), len(read.rejected))
    whole = [row for row in rows if row[3] != "1,2,3" and row[5] == chosen.get("channel", row[5])]
    assert counts.get("empty_ids", 0) == sum(row[0] == "" for row in whole)

    shuffled = random.Random(0).sample(rows, len(rows))
    again = Read(table(folder, header, *shuffled), max_rejected=1, **chosen)
    assert (again.events, again.accounting) == (read.events, read.accounting)


@pytest.mark.parametrize("ties", [1, 3000])
def test_histories_are_sorted_in_a_total_order(ties):
    rng, size = np.random.default_rng(0), 50_000
    a, time, duration = (
        rng.integers(0, ties, size),
        rng.integers(0, 900, size),
        rng.integers(0, 3, size),
    )
    forward = rng.integers(0, 2, size).astype(np.uint8)
    records = Records(a, a + ties, time, duration.astype(float), forward, None, None, None)
    found, counts = consolidate(records, Merging())
    expected = sorted(zip(a, time, duration, forward, strict=True))
    rows = zip(np.repeat(found.a, np.diff(found.offsets)), *found[3:6], strict=True)
    assert sorted(rows, key=lambda row: row[0]) == expected
    assert counts == Counter(duplicates=size - len(set(expected)))


def test_as_many_sides_pair_as_can(reader, tmp_path):

    rng = random.Random(1)
    rows = [
        ["a", "b", rng.randrange(3000), rng.choice([5, 6]), rng.choice(["in", "out"])]
        for _ in range(300)
    ]
    graph = networkx.Graph(
        (i, j)
        for i, one in enumerate(rows)
        for j, other in enumerate(rows)
        if (one[4], other[4]) == ("out", "in")
        and one[3] == other[3]
        and abs(one[2] - other[2]) <= 30
    )
    read = reader(table(tmp_path, "caller,callee,t,duration,direction", *rows))
    assert read.accounting["paired_sides"] == len(networkx.max_weight_matching(graph))
