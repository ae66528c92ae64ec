"""`spark-submit jobs/run.py ...` takes the arguments of `tiewise run`."""

from tiewise.cli import main

if __name__ == "__main__":
    main("run")
