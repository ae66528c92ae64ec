"""Send bucket b to task b mod n, where Spark's own hashing would leave tasks idle or doubled."""

import numpy as np
from pyspark.sql import Column
from pyspark.sql import functions as sql

from tiewise.kernels.arrays import Array


def route(tasks: int) -> Column:
    """For each row's `bucket`, a label that `repartition(tasks, label)` sends to its task."""
    candidates = np.arange(40 * tasks, dtype=np.uint32)
    _, labels = np.unique(spark_hash(candidates) % tasks, return_index=True)
    return sql.expr(f"array({','.join(map(str, labels))})[pmod(bucket, {len(labels)})]")


def spark_hash(values: Array) -> Array:
    """Spark's hash of 32-bit integers: MurmurHash3 with seed 42. Only balance depends on it."""

    def rotate(x: Array, bits: int) -> Array:
        return (x << np.uint32(bits)) | (x >> np.uint32(32 - bits))

    x = rotate(values * np.uint32(0xCC9E2D51), 15) * np.uint32(0x1B873593)
    x = (rotate(x ^ np.uint32(42), 13) * np.uint32(5) + np.uint32(0xE6546B64)) ^ np.uint32(4)
    x = (x ^ (x >> np.uint32(16))) * np.uint32(0x85EBCA6B)
    x = (x ^ (x >> np.uint32(13))) * np.uint32(0xC2B2AE35)
    return (x ^ (x >> np.uint32(16))).view(np.int32)
