"""`spark-submit jobs/report.py ...` takes the arguments of `tiewise report`."""

from tiewise.cli import main

if __name__ == "__main__":
    main("report")
