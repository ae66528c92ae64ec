"""Read what a phone system says of a call: whose side a row is, and whether it was answered."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tiewise.input.values.arrays import distinct_words, is_among
from tiewise.kernels.arrays import Array, Bools

OUTGOING, INCOMING, UNSTATED, UNKNOWN = 2, 4, 0, 1
"""A direction says one of these. The first two are also bits of an event's flags."""

_MISSED = ("missed", "rejected", "declined", "blocked")
_SIDES = {
    **dict.fromkeys(("out", "outgoing", "outbound", "sent", "dialed", "dialled"), OUTGOING),
    **dict.fromkeys(("moc", "mo", "smsmo", "mosms", "smmo", "originating", "o"), OUTGOING),
    **dict.fromkeys(("in", "incoming", "inbound", "received", *_MISSED), INCOMING),
    **dict.fromkeys(("mtc", "mt", "smsmt", "mtsms", "smmt", "terminating", "i"), INCOMING),
    "": UNSTATED,
}
_YES, _NO = ("true", "t", "1", "yes", "y"), ("false", "f", "0", "no", "n")
_UNANSWERED = (
    *("noanswer", "unanswered", "notanswered", "busy", "failed", "congestion"),
    *("cancel", "canceled", "cancelled", "chanunavail", *_MISSED),
)
# Systems qualify the word, as in `incoming+`, `outbound-api` and `Missed call`.
_QUALIFIED = rf"^(outgoing|outbound|incoming|inbound|{'|'.join(_MISSED)})[^a-z].*"


def parse_directions(values: pa.Array, column: str) -> tuple[Array, Bools]:
    """Return each row's side and whether its call was missed. True means what `column` says."""
    name = column.lower()
    yes, no = (INCOMING, OUTGOING) if "incoming" in name else (OUTGOING, INCOMING)
    # Under any other name, each system has numeric codes of its own.
    known = None if "incoming" in name or "outgoing" in name else 2
    meaning = _SIDES | dict.fromkeys(_YES[:known], yes) | dict.fromkeys(_NO[:known], no)
    words, rows = distinct_words(values)
    words = _joined(pc.replace_substring_regex(words, _QUALIFIED, r"\1"))
    found = pc.index_in(words, pa.array(list(meaning))).fill_null(len(meaning))
    sides = np.array([*meaning.values(), UNKNOWN], np.uint8).take(np.asarray(found))
    return sides.take(rows), is_among(words, _MISSED).take(rows)


def find_unanswered(values: pa.Array, column: str) -> Bools:
    """Find the calls that nobody took. A word that is not known, such as `Sale`, is an answer."""
    words, rows = distinct_words(values)
    is_flag = "disposition" not in column.lower()
    return is_among(_joined(words), _UNANSWERED + _NO * is_flag).take(rows)


def _joined(words: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(words, r"\b[-_ ]\b|_", "")
