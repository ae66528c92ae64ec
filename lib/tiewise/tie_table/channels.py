"""Column names for channels, whose own names are the user's text."""

import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Sequence

_LONGEST = 32


def channel_suffixes(channels: Sequence[str]) -> tuple[str, ...]:
    """For each channel, a distinct name of lower-case ASCII letters, digits and underscores.

    "Voice call" gives `voice_call`. A name that loses a letter on the way, or would equal
    another, gains a checksum. Names do not follow the channels' order, so months agree.
    """
    plain = [_plain(name) for name in channels]
    uses = Counter(suffix for suffix, _ in plain)
    return tuple(
        suffix
        if is_whole and (uses[suffix] == 1 or suffix == name)
        else f"{suffix}_{zlib.crc32(name.encode()):08x}".lstrip("_")
        for name, (suffix, is_whole) in zip(channels, plain, strict=True)
    )


def _plain(name: str) -> tuple[str, bool]:
    """The name without accents and signs, and whether it still has all its letters and digits."""
    letters = "".join(
        c for c in unicodedata.normalize("NFKD", name).lower() if not unicodedata.combining(c)
    )
    suffix = "_".join(re.findall("[a-z0-9]+", letters))[:_LONGEST].rstrip("_")
    return suffix, 0 < len(suffix.replace("_", "")) == sum(map(str.isalnum, letters))
