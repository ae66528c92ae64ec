"""Exports of phone systems, phones and mail archives. The files in cases/ are made up."""

import csv
import json
import random
from email.utils import getaddresses

import phonenumbers
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.input.plain import CASES, at, parquet_bytes, save, text_of
from tests.input.transports import Read, events_in, executors
from tiewise import InputError
from tiewise.events.api import read_frame
from tiewise.events.decisions import describe_decisions
from tiewise.events.histories import Histories, Names
from tiewise.input.values.addresses import bare_addresses, split_recipients
from tiewise.input.values.phones import to_e164

DAY = 86_400
STUDY = "served=participantID.A,other=participantID.B,time=local_time,direction=type"
ANDROID = "served='me',other=number,time=date,direction=if(type='2','out','in')"
LOGS = [
    ("asterisk-ring-group.csv", {"format": "asterisk"}, (6, 4, 425)),
    ("freeswitch.csv", {"columns": "_,source,target,_,time,_,_,_,duration,_,call_id"}, (5, 3, 311)),
    ("freeswitch.csv", {"format": "freeswitch"}, (5, 3, 311)),
    ("asterisk-sql-export.csv", {}, (4, 2, 217)),
    ("asterisk-sql-export.csv", {"format": "asterisk"}, (4, 2, 217)),
    ("cisco.csv", {"format": "cucm"}, (6, 4, 600)),
    ("twilio.csv", {}, (7, 3, 0)),
    ("from-to-direction.csv", {}, (4, 1, 0)),
    ("opensips.csv", {"columns": "_,_,_,_,_,_,time,source,target,_,_,duration"}, (7, 3, 335)),
    ("phone-study.csv", {"columns": STUDY}, (5, 4, 350)),
    ("mail-recipients.csv", {}, (10, 5, 0)),
    ("mail-spellings.csv", {}, (5, 3, 0)),
    ("number-spellings.csv", {"phone_region": "es"}, (4, 2, 0)),
    ("snap-rated.csv", {"format": "snap"}, (4, 3, 0)),
]


def table(folder, header, *rows):
    return save(folder, text_of([header.split(","), *rows], "\t"))


def pairs(read):
    return [event[:2] for event in read.events]


@pytest.mark.parametrize(("name", "settings", "totals"), LOGS, ids=[log[0] for log in LOGS])
def test_log(reader, name, settings, totals):
    read = reader(CASES / name, **settings)
    assert read.totals == totals
    counts = dict(read.accounting)
    assert counts.pop("rows_read") + counts.pop("extra_recipients", 0) == sum(counts.values())
    assert "rejected" not in counts


@pytest.mark.cluster
@pytest.mark.parametrize(("name", "settings", "totals"), LOGS, ids=[log[0] for log in LOGS])
def test_log_as_a_dataframe(request, name, settings, totals):
    with (CASES / name).open(errors="replace", newline="") as file:
        rows = [row for row in csv.reader(file) if row[0] != "INTEGER"]
    has_header = not any(cell[:1].isdigit() for cell in rows[0])
    names = rows.pop(0) if has_header else [f"_c{at}" for at in range(len(rows[0]))]
    if name == "snap-rated.csv" or (has_header and settings.get("format") == "asterisk"):
        pytest.skip("The preset looks at a file's first lines.")
    engine, padded = executors(request), [(*row, *[""] * len(names))[: len(names)] for row in rows]
    events = read_frame(engine, engine.spark.createDataFrame(padded, names), settings)
    listed = events_in(events.blocks.collect(Histories), events.blocks.collect(Names))
    assert (len(listed), events.tie_count, sum(event[3] or 0 for event in listed)) == totals


def test_one_phones_log(thorough_reader, request):
    read = thorough_reader(CASES / "android.json", columns=ANDROID, engine=executors(request))
    assert read.totals == (6, 3, 1065)
    assert [source == "me" for source, _ in pairs(read)] == [True, False, False, True, False, True]
    assert not read.report.has_served


def test_one_served_party_gets_a_tie_table(cli, tmp_path):
    assert cli("ties", CASES / "from-to-direction.csv", "--out", tmp_path).code == 0
    [tie] = pq.read_table(tmp_path / "ties").to_pylist()
    assert (tie["contacts"], tie["reciprocity"]) == (4, 0)


def test_an_account_with_two_numbers_is_one_party(tmp_path):
    rows = [["+15550100", "a", 1, "outbound-api", "AC"], ["b", "+15550101", 2, "inbound", "AC"]]
    read = Read(table(tmp_path, "From,To,SentDate,Direction,AccountSid", *rows))
    assert pairs(read) == [("+15550100", "a"), ("b", "+15550101")]
    assert not read.report.has_served


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("number-spellings.csv", {}, "--phone-region ES"),
        ("konect-bipartite.txt", {"format": "konect"}, "bipartite"),
    ],
)
def test_refused_log(thorough_reader, name, settings, message):
    with pytest.raises(InputError, match=message):
        thorough_reader(CASES / name, **settings)


def test_konect_is_read_by_its_first_line(reader, tmp_path):
    def read(kind, weight):
        return reader(save(tmp_path, f"% {kind}\n1 2 1 10\n2 1 {weight} 20\n"), format="konect")

    assert not read("sym unweighted", 1).report.plan.directed
    assert read("asym signed", -1).report.plan.directed
    for kind, weight in (("asym positive", 3), ("sym dynamic", -1)):
        with pytest.raises(InputError, match="line 3, has a weight other than 1"):
            read(kind, weight)


def test_snap_takes_no_rating_for_the_time(tmp_path):
    assert Read(CASES / "snap-rated.csv", format="snap").times[0] == 1289241911
    with pytest.raises(InputError, match="looks like a rating"):
        Read(save(tmp_path, "1 2 1\n2 3 -1\n3 1 1\n"), format="snap")


def test_legs(thorough_reader, tmp_path):
    rows = [
        ["a", "b", 105, 70, "ANSWERED", "c1"],
        ["a", "b", 100, 90, "NO ANSWER", "c1"],
        ["b", "a", 110, 20, "ANSWERED", "c1"],
        ["a", "c", 100, 30, "BUSY", "c1"],
        ["a", "b", 101 + DAY, 5, "Sale", "c1"],
        *[["a", "b", 500, 7, "ANSWERED", "NULL"]] * 2,
    ]
    file = table(tmp_path, "from,to,t,duration,disposition,call_id", *rows)
    read = thorough_reader(file)
    calls = [("a", "b", 100, 70), ("a", "c", 100, 0), *[("a", "b", 500, 7)] * 2]
    assert read.events == [*calls, ("a", "b", 101 + DAY, 5)]
    assert read.accounting == {"rows_read": 7, "events": 5, "merged_legs": 2}
    assert Read(file, columns="answered=_").events[0] == ("a", "b", 100, 90)
    assert Read(file, start=101).times == [500, 500, 101 + DAY]


def test_legs_and_sides_together(tmp_path):
    rows = [["a", "b", 10, 5, "out", 1], ["a", "b", 12, 9, "out", 1], ["b", "a", 11, 9, "in", 1]]
    rows += [["b", "a", 13, 2, "in", 1], ["b", "a", 99, 30, "Missed call", 2]]
    read = Read(table(tmp_path, "served,other,t,duration,direction,call_id", *rows))
    assert read.events == [("a", "b", 10, 9), ("a", "b", 99, 0)]
    assert (read.accounting["merged_legs"], read.accounting["paired_sides"]) == (2, 1)


@pytest.mark.parametrize(
    ("tail", "events"),
    [
        (["9.{}"], 2),
        (["9.1", ""], 1),
        (["vip"], 2),
        (["", "9.1", "{}"], 1),
        (["9.{}", "", "9.1", "{}"], 1),
    ],
)
def test_asterisks_optional_fields(tmp_path, tail, events):
    fixed = ["", "a", "b", *[""] * 6, "2025-03-03 09:00:0{}", "", "", "9", "5", "ANSWERED", "DOC"]
    rows = [[cell.format(leg) for cell in (*fixed, *tail)] for leg in (1, 2)]
    other = ["", "c", "d", *(cell.format(5) for cell in (*fixed, *tail)[3:])]
    assert (
        len(Read(save(tmp_path, text_of([*rows, other])), format="asterisk").events) == events + 1
    )


def test_sql_on_a_file_with_no_header(request, tmp_path):
    file = save(tmp_path, "Calls\nx,34a,b,2019-06-02,05:28\nx,34b,c,2019-06-03,10:00\n")
    columns = "source=substr(_c1, 3),target=_c2,time=concat(_c3, ' ', _c4)"
    read = Read(file, engine=executors(request), columns=columns, where="_c0 = 'x'")
    assert read.events == [
        ("a", "b", at("2019-06-02 05:28"), None),
        ("b", "c", at("2019-06-03 10:00"), None),
    ]


def test_recipients(thorough_reader, tmp_path):
    rows = [
        ["a@x.org", "B@x.org, a@x.org", "Bo <b@x.org>; c@x.org", "", 1],
        ["a@x.org", "undisclosed-recipients:;", "", "d@x.org", 2],
        ["a@x.org", "A@x.org", "", "", 3],
        ["a@x.org", "", "", "", 4],
        ["b@x.org", "a@x.org;c@x.org;d@x.org", "", "", 5],
    ]
    read = thorough_reader(table(tmp_path, "from,to,cc,bcc,t", *rows), max_recipients=2)
    assert pairs(read) == [("a@x.org", f"{name}@x.org") for name in "bcd"]
    kinds = {"self_calls": 1, "empty_ids": 1, "mass_mailings": 3}
    assert read.accounting == {"rows_read": 5, "events": 3, "extra_recipients": 3, **kinds}


def test_lists_in_json_and_parquet(reader, tmp_path):
    save(tmp_path, json.dumps([{"from": "a", "to": ["b", "c"], "t": 1}]), "a.json")
    save(
        tmp_path,
        parquet_bytes({"from": ["b"] * 2, "to": [["a", None], []], "t": [2, 3]}),
        "b.parquet",
    )
    assert pairs(reader(tmp_path)) == [("a", "b"), ("a", "c"), ("b", "a")]


def test_what_is_no_list(tmp_path):
    ids = ["Vale, Ines", "a;b", "<sip:201@pbx>;tag=7", "Local/201@office;1"]
    rows = [["x", one, t, "ES"] for t, one in enumerate(ids)]
    assert pairs(Read(table(tmp_path, "from,to,t,cc", *rows))) == [("x", one) for one in ids]


def test_lists_are_split_as_the_standard_library_does():
    rng = random.Random(0)
    forms = ["{}", "<{}>", "Bo Li <{}>", '"Li, Bo" <{}>', '"a@b.c; \\"x\\"" <{}>', "{} (Li, Bo)"]
    fields = [
        rng.choice([",", ", ", "; "]).join(
            rng.choice(forms).format(f"O'Neil.{rng.randrange(9)}+x@Mill.example")
            for _ in range(rng.randint(1, 5))
        )
        for _ in range(300)
    ]
    expected = [[a.lower() for _, a in getaddresses([one], strict=False) if a] for one in fields]
    recipients, counts = split_recipients(pa.array(fields), names_too=False)
    assert counts.tolist() == list(map(len, expected))
    assert bare_addresses(recipients).to_pylist() == [one for some in expected for one in some]


def test_numbers_become_what_phonenumbers_makes_of_each():
    rng, styles = random.Random(0), phonenumbers.PhoneNumberFormat
    for region in ["US", "GB", "DE", "IT", "AR", "BR", "RU", "CN", "IN", "AU", "JP", "MX", "HU"]:
        written, expected = [], []
        for home in [region] * 30 + rng.sample(sorted(phonenumbers.SUPPORTED_REGIONS), 20):
            number = phonenumbers.example_number_for_type(home, rng.randrange(2))
            if number is None or number.national_number < 10**6:
                continue
            number.national_number += rng.randrange(1000) - number.national_number % 1000
            forms = [phonenumbers.format_number(number, styles.INTERNATIONAL)]
            forms.append(phonenumbers.format_out_of_country_calling_number(number, region))
            written += [form for form in forms if "~" not in form]
        expected = [
            phonenumbers.format_number(phonenumbers.parse(w, region), styles.E164) for w in written
        ]
        assert to_e164(pa.array(written), region).to_pylist() == expected


def test_extensions_hashes_and_integers_stay(tmp_path):
    ids = ["4101", "007", "7", "a" * 32, "1" * 40, "*97"]
    file = table(tmp_path, "from,to,t", *([one, "+34 600 000 001", t] for t, one in enumerate(ids)))
    assert pairs(Read(file, phone_region="ES")) == [(one, "+34600000001") for one in ids]
    assert len(Read(file).events) == len(ids)
    numbers = {"from": [600000001, 34600000001], "to": [5, 5], "t": [1, 2]}
    assert Read(save(tmp_path, parquet_bytes(numbers)), phone_region="ES").totals[1] == 2


@pytest.mark.parametrize(
    ("one", "other", "is_refused"),
    [
        ("+442079460123", "020 7946 0123", True),
        ("+44 (0)20 7946 0123", "+442079460123", True),
        ("0034600000001", "34600000001", True),
        ("+12125550123", "(212) 555-0123", True),
        ("+34600000001", "+33600000001", False),
        ("+34600000001", "700000001", False),
        ("0012345678", "12345678", False),
    ],
)
def test_two_spellings_of_a_valid_number_are_refused(tmp_path, one, other, is_refused):
    file = table(tmp_path, "from,to,t", [one, "1", 1], [other, "1", 2])
    assert Read(file, exact_ids=True).totals[1] == 2
    if is_refused:
        with pytest.raises(InputError, match="--phone-region"):
            Read(file)
    else:
        assert Read(file).totals[1] == 2


def test_nobody(tmp_path):
    nobody = ["NULL", "Anonymous", "<unknown>", "Restricted", "NA", "-2", "+266696687"]
    rows = [[one, f"+3460000000{t}", t] for t, one in enumerate([*nobody, "s", "+34911", "112"])]
    file = table(tmp_path, "from,to,t", *rows)
    assert Read(file).accounting["empty_ids"] == len(nobody)
    assert "empty_ids" not in Read(file, exact_ids=True).accounting
    names = table(tmp_path, "from,to,t", ["NA", "Bo", 1], ["Unknown", "Cy", 2])
    assert len(Read(names).events) == 2


def test_exact_ids_keep_addresses_apart():
    assert Read(CASES / "mail-spellings.csv", exact_ids=True).totals[1] == 5


def test_input_timezone(tmp_path):
    file = table(tmp_path, "from,to,t", *(["a", "b", f"2024-06-01 {h}:30"] for h in (10, 21, 22)))
    read = Read(file, input_timezone="UTC", timezone="Europe/Madrid", end="2024-06-02")
    assert read.times == [at("2024-06-01 10:30"), at("2024-06-01 21:30")]


def test_inspect_shows_each_decision():
    shown = "\n".join(describe_decisions(Read(CASES / "asterisk-sql-export.csv").opened))
    for words in ("duration  billsec", "call_id   linkedid", "legs of a call", "are nobody"):
        assert words in shown
    assert "display name" in str(describe_decisions(Read(CASES / "mail-spellings.csv").opened))


@pytest.mark.parametrize("last", ["call,in,u,soon,5", "call,in,u,30,5\n" + "x" * 2_000_000, None])
def test_bandicoots_file_names_are_never_printed(cli, tmp_path, last):
    header = "interaction,direction,correspondent_id,datetime,call_duration\n"
    rows = "".join(f"call,out,v,{t},5\n" for t in range(200))
    save(tmp_path, header + rows, "ada lovelace.csv")
    save(tmp_path, header + last if last else "", "grace.csv")
    printed = cli("inspect", *sorted(tmp_path.iterdir()), "--format", "bandicoot")
    assert "<" in printed.out + printed.err
    assert not {"ada", "lovelace", "grace"} & set(
        (printed.out + printed.err).replace("/", " ").replace(".", " ").split()
    )
