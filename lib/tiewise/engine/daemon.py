"""PySpark's worker daemon, tuned for the local sessions that tiewise starts for itself."""

import gc
import sys
from socket import socket


def main() -> None:
    # Spark puts zipped sources first, which each worker would compile again. This Python has
    # the same PySpark installed, already compiled.
    sys.path[:] = [
        entry for entry in sys.path if not entry.endswith(("pyspark.zip", "-src.zip", ".jar"))
    ]
    from pyspark import daemon

    _load_once()
    run_task = daemon.worker

    def run_task_and_settle(sock: socket, authenticated: bool) -> int:
        code = run_task(sock, authenticated)
        # Spark collects garbage after every task. Spare it the walk through pandas and Numba.
        gc.collect()
        gc.freeze()
        return code

    daemon.worker = run_task_and_settle
    daemon.manager()


def _load_once() -> None:
    """Workers are forked from this process, so what it has loaded they need not."""
    import numpy as np

    import tiewise.engine.blocks  # noqa: F401
    from tiewise.kernels.arrays import key_buckets

    # Numba sets itself up at the first call of any kernel.
    key_buckets(np.zeros(1, np.int64), 1)
    gc.freeze()


if __name__ == "__main__":
    main()
