"""Ids as int64 keys, so that kernels never see text.

An integer id is its own key. A text id is hashed; reading checks that no two ids share a key,
and starts again with the next salt if two do.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from tiewise.kernels.arrays import Array, Ints, mix, mix_pair
from tiewise.kernels.jit import kernel


@dataclass(frozen=True)
class Ids:
    is_text: bool
    salt: int = 0

    @property
    def type(self) -> pa.DataType:
        return pa.string() if self.is_text else pa.int64()

    def keys(self, ids: pa.Array) -> Ints:
        """The keys of ids that are of this type and not null."""
        if not self.is_text:
            return np.array(ids, np.int64)
        _, offsets, data = ids.buffers()
        bounds = np.frombuffer(offsets, np.int32)[ids.offset : ids.offset + len(ids) + 1]
        return _hash_text(bounds, np.frombuffer(data or b"", np.uint8), self.salt)


@kernel
def _hash_text(bounds: Array, data: Array, salt: int) -> Ints:
    keys = np.empty(len(bounds) - 1, np.int64)
    for i in range(len(keys)):
        end = bounds[i + 1]
        state = mix_pair(salt, end - bounds[i])
        for start in range(bounds[i], end, 8):
            word = np.uint64(0)
            for position in range(start, min(start + 8, end)):
                word = (word << np.uint64(8)) | np.uint64(data[position])
            state = mix(state ^ word)
        keys[i] = np.int64(state)
    return keys
