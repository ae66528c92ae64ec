"""`spark-submit jobs/bridges.py ...` takes the arguments of `tiewise bridges`."""

from tiewise.cli import main

if __name__ == "__main__":
    main("bridges")
