"""A small file of calls, and ways to read files without Spark."""

from datetime import UTC, datetime

import numpy as np

from tiewise.events.histories import Histories, Names, People
from tiewise.events.parsing import Rejects
from tiewise.events.preview import Preview
from tiewise.events.reading import open_input
from tiewise.input.settings import InputSettings


def at(text):
    """Unix seconds of an ISO time, in UTC unless it has an offset."""
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


HEADER = ["caller", "callee", "timestamp", "duration"]
ROWS = [
    ["007", "7", "2019-06-02 05:28:00", "120"],
    ["Ana", "NA", "2019-06-13 17:08:00", "1200.5"],
    ["+3460", "007", "2019-06-14 00:00:00", ""],
    ["7", "007", "2019-06-25 12:01:00", "0"],
]
CLEAN = [
    ("007", "7", at("2019-06-02 05:28"), 120.0),
    ("Ana", "NA", at("2019-06-13 17:08"), 1200.5),
    ("+3460", "007", at("2019-06-14 00:00"), None),
    ("7", "007", at("2019-06-25 12:01"), 0.0),
]


def text_of(rows, separator=",", end="\n"):
    return "".join(separator.join(map(str, row)) + end for row in rows)


CALLS = text_of([HEADER, *ROWS])


def save(folder, content, name="calls.csv"):
    file = folder / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return file


def in_order(events):
    return sorted(events, key=lambda event: (event[2], repr(event)))


def events_in(histories, names):
    """Blocks as (source, target, seconds, duration)."""
    known = {
        k: t for block in names for k, t in zip(block.keys, block.text.to_pylist(), strict=True)
    }
    events = []
    for ties in histories:
        for tie, pair in enumerate(zip(ties.a.tolist(), ties.b.tolist(), strict=True)):
            ends = [known.get(key, key) for key in pair]
            for event in range(ties.offsets[tie], ties.offsets[tie + 1]):
                duration = None if np.isnan(ties.duration[event]) else float(ties.duration[event])
                people = ends if ties.forward[event] else ends[::-1]
                events.append((*people, int(ties.time[event]) / 1e6, duration))
    return in_order(events)


class Read:
    """Local files put through every step of a run, in this process."""

    def __init__(self, *inputs, **settings):
        chosen = InputSettings.parse({"inputs": [str(path) for path in inputs], **settings})
        self.opened = open_input(chosen, engine=None, local=True)
        preview = Preview(self.opened)
        self.outcome = preview.outcome()
        self.accounting = self.outcome.accounting
        self.summary = "\n".join(self.outcome.summary)
        self.events = events_in(preview.blocks(Histories), preview.blocks(Names))
        names = {
            k: t
            for b in preview.blocks(Names)
            for k, t in zip(b.keys, b.text.to_pylist(), strict=True)
        }
        self.served = {names.get(k, k) for block in preview.blocks(People) for k in block.keys}
        self.rejected = sorted(
            (line.as_py(), reason.as_py(), row.as_py())
            for block in preview.blocks(Rejects)
            for _, line, reason, row in zip(*block, strict=True)
        )

    @property
    def times(self):
        return [event[2] for event in self.events]
