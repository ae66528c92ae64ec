"""Spark's defaults suit small rows, and a block is a row of megabytes. These suit blocks.

They change speed and memory only. A session that tiewise starts takes each one that the user
has not set.
"""

# A JVM that mostly schedules and copies would spend more on optimising its code than it gains.
PATIENT_COMPILER = (
    "-XX:+IgnoreUnrecognizedVMOptions -XX:Tier4InvocationThreshold=250000 "
    "-XX:Tier4MinInvocationThreshold=30000 -XX:Tier4CompileThreshold=750000 "
    "-XX:Tier4BackEdgeThreshold=1000000"
)

FOR_ANY_SESSION = frozendict(
    {
        # The JVM copies a batch several times, and reuses the memory only of a small one.
        "spark.sql.execution.arrow.maxBytesPerBatch": "4m",
        "spark.sql.execution.arrow.maxRecordsPerBatch": "65536",
        # Spark describes the plan anew at every stage, with all the cached plans inside it.
        "spark.sql.ui.explainMode": "simple",
    }
)
"""The settings of queries, which a client of Spark Connect can also make."""

FOR_EXECUTORS = FOR_ANY_SESSION | {
    # Below this many partitions, Spark writes all shuffle output twice.
    "spark.shuffle.sort.bypassMergeThreshold": "0",
    "spark.shuffle.checksum.algorithm": "CRC32C",
    # Packed blocks shrink by only 7%. Where Spark spills them, LZ4 gives up sooner on a long run.
    "spark.shuffle.compress": "false",
    "spark.rdd.compress": "false",
    "spark.io.compression.lz4.blockSize": "256k",
    "spark.shuffle.file.buffer": "256k",
    "spark.buffer.size": str(1 << 20),
    "spark.buffer.pageSize": "4m",
    # G1 otherwise puts each block in fresh regions of its own, until it has touched the whole heap.
    "spark.executor.defaultJavaOptions": f"{PATIENT_COMPILER} -XX:G1HeapRegionSize=16m "
    "-XX:+UnlockExperimentalVMOptions -XX:G1MaxNewSizePercent=10 -XX:+UseTransparentHugePages",
    # By default glibc returns each large buffer to the system, and every page faults again.
    "spark.executorEnv.MALLOC_MMAP_THRESHOLD_": str(128 << 20),
    "spark.executorEnv.MALLOC_TRIM_THRESHOLD_": str(512 << 20),
    "spark.executorEnv.GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
}
"""The settings for executors that share no disk, where every block passes through the JVM."""
