"""Turn bytes into text, and text into lines."""

import codecs
import io
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tiewise.errors import InputError
from tiewise.input.values.arrays import SPREADSHEET_ERRORS, matches, text_buffers
from tiewise.kernels.arrays import Bools, Ints

MAX_LINE = 1 << 20
"""A line may have this many characters."""
CHUNK = 4 << 20
UNDECODABLE = "\uffff"
"""This noncharacter stands for bytes that are not text. They matter only in a column in use."""

_COMPRESSIONS = {rb"\x1f\x8b": "gz", rb"BZh\d1AY": "bz2", rb"\x28\xb5\x2f\xfd": "zst"}
_CODECS = {"gz": "gzip", "bz2": "bz2", "zst": "zstd"}

codecs.register_error("tiewise", lambda error: (UNDECODABLE, getattr(error, "end", 0)))


class Lines(NamedTuple):
    text: pa.Array
    """Each value ends in a line feed, and may hold others inside quotes."""
    numbers: Ints

    def filter(self, mask: Bools) -> Lines:
        return self if mask.all() else Lines(self.text.filter(pa.array(mask)), self.numbers[mask])


def compression_of(start: bytes) -> str | None:
    """Return the usual file ending of the compression that a file's first bytes show."""
    return next((name for magic, name in _COMPRESSIONS.items() if re.match(magic, start)), None)


def decompressed(file: pa.NativeFile) -> pa.NativeFile:
    """Return a stream of the whole file. Closing it leaves the file open."""
    compression, stream = compression_of(file.read_at(8, 0)), file.get_stream(0, file.size())
    return pa.CompressedInputStream(stream, _CODECS[compression]) if compression else stream


def decoded(stream: pa.NativeFile, encoding: str) -> io.TextIOWrapper:
    return io.TextIOWrapper(stream, "utf-8-sig" if encoding == "utf-8" else encoding, "tiewise")


def chunks(reader: io.TextIOWrapper, path: str, size: int) -> Iterator[bytes]:
    """Yield runs of whole lines in UTF-8. Every line ends in one line feed."""
    while text := reader.read(size):
        rest = "" if text.endswith("\n") else reader.readline(MAX_LINE + 1)
        if len(rest) > MAX_LINE:
            raise too_long(path)
        text += rest
        yield (text if text.endswith("\n") else text + "\n").encode(errors="replace")


def split_lines(chunk: bytes, first_line: int, path: str) -> Lines:
    ends = np.flatnonzero(np.frombuffer(chunk, np.uint8) == ord("\n")) + 1
    text = spans(chunk, np.r_[0, ends])
    longest = np.diff(ends, prepend=0).max(initial=0)
    if longest > MAX_LINE and pc.max(pc.utf8_length(text)).as_py() > MAX_LINE + 1:
        raise too_long(path)
    return Lines(text, np.arange(first_line, first_line + len(ends)))


def spans(chunk: bytes, bounds: Ints) -> pa.Array:
    """View the text between each two bounds as a value, without copying it."""
    offsets = pa.py_buffer(bounds.astype(np.int32))
    return pa.StringArray.from_buffers(len(bounds) - 1, offsets, pa.py_buffer(chunk))


def find_filler(text: pa.Array, separator: str, comment: str) -> tuple[Bools, Bools]:
    """Find the lines that hold no value, as a Markdown fence does not, and the comments."""
    offsets, data = text_buffers(text)
    may_start = np.zeros(256, np.bool_)
    may_start[list(f' \t\n"`\x1a{separator}{comment}'.encode())] = True
    suspects = np.flatnonzero(may_start[data[offsets[:-1]]])
    blank, commented = np.zeros((2, len(text)), np.bool_)
    if len(suspects):
        some = text if len(suspects) == len(text) else text.take(suspects)
        blank[suspects] = matches(some, rf'^(?:[\s\x1a{escaped(separator)}]|""|```\w*)*$')
        if comment and (marked := matches(some, f"^ *[{escaped(comment)}]")).any():
            is_error = matches(some, f"^(?:{'|'.join(map(escaped, SPREADSHEET_ERRORS))})")
            commented[suspects] = marked & ~is_error
    return blank, commented & ~blank


def escaped(characters: str) -> str:
    """Escape ASCII text for Arrow's regular expressions."""
    return "".join(rf"\x{ord(character):02x}" for character in characters)


def too_long(path: str) -> InputError:
    return InputError(
        f"{path} has a line of over {MAX_LINE:,} characters, which is the limit. Each event needs "
        "a line of its own, and each quote must be closed."
    )


def wrong_encoding(path: str, encoding: str) -> InputError:
    return InputError(
        f"{path} is not {encoding.upper()} text. Name its encoding with --encoding, "
        "such as cp1252 or utf-16."
    )
