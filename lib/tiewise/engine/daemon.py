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

    run_task = daemon.worker

    def run_task_and_settle(sock: socket, authenticated: bool) -> int:
        code = run_task(sock, authenticated)
        # Spark collects garbage after every task. Spare it the walk through pandas and Numba.
        gc.collect()
        gc.freeze()
        return code

    daemon.worker = run_task_and_settle
    daemon.manager()


if __name__ == "__main__":
    main()
