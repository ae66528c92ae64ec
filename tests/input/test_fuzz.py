"""Whatever bytes a file holds, reading gives a result that adds up or an InputError.

Set TIEWISE_FUZZ_SECONDS to go on for that long, from a new seed.
"""

import os
import random
import time
from contextlib import suppress

from tests.input.plain import CASES, save
from tests.input.test_layouts import SAME_AS_CLEAN
from tests.input.test_real_logs import LOGS
from tests.input.transports import Read
from tiewise import InputError
from tiewise.input import side_tables

PIECES = [
    *(bytes([byte]) for byte in b"\"\n\r,;\t |#%@<>()[]{}\\+-.:/0e'\x00\x1f\xff\xe9"),
    *(b'""', b"\n#", b"null", b"NULL", b"1e400", b"9" * 30, b"\xef\xbb\xbf", b"sep=;\n", b"_c1"),
    *(b"to", b"time", b"cc", b"\\ud800", b"+34600000001", b"tel:", b"(0)", b"24:00", b"\xc2\xa0"),
    "٣²".encode(),
]
OPTIONS = [
    {"deduplicate": True},
    {"phone_region": "AR"},
    {"max_recipients": 2},
    {"format": "snap"},
    {"format": "konect"},
    {"columns": "source,target,time,duration"},
    {"time_format": "%Y-%m-%d %H:%M:%S.%f"},
    {"timezone": "Europe/Madrid"},
    {"separator": " "},
    {"comment": ""},
    *[{}] * 8,
]
SEEDS = [
    *(((CASES / name).read_bytes(), settings) for name, settings, _ in LOGS),
    *((text.encode(), {}) for text in SAME_AS_CLEAN.values() if isinstance(text, str)),
]


def mutated(rng, content):
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 4, 12])):
        at, length = rng.randrange(len(content) + 1), rng.choice([0, 0, 1, 3, 20, 400])
        other = rng.randrange(len(content) + 1)
        content[at : at + length] = rng.choice([*rng.sample(PIECES, 3), b"", content[other:][:60]])
    return bytes(content)


def check(rng, folder):
    content, settings = rng.choice(SEEDS)
    file = save(folder, mutated(rng, content))
    with suppress(InputError):
        if rng.random() < 0.25:
            shapes = side_tables.PEOPLE, side_tables.PAIRS, side_tables.ATTRIBUTES
            side_tables.load(file, None, rng.choice(shapes)).validate(full=True)
            return
        read = Read(file, max_rejected=1, **settings | rng.choice(OPTIONS))
        counts = dict(read.accounting)
        assert counts.pop("rows_read") + counts.pop("extra_recipients", 0) == sum(counts.values())
        assert (counts["events"], counts.get("rejected", 0)) == (
            len(read.events),
            len(read.rejected),
        )


def test_damaged_files(tmp_path):
    end = time.monotonic() + float(os.environ.get("TIEWISE_FUZZ_SECONDS", 0))
    seed = first = random.randrange(10**9) if "TIEWISE_FUZZ_SECONDS" in os.environ else 0
    while seed < first + 150 or time.monotonic() < end:
        try:
            check(random.Random(seed), tmp_path)
        except Exception as error:
            error.add_note(f"The seed is {seed}, and the file is in {tmp_path}.")
            raise
        seed += 1
