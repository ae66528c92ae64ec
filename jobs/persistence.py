"""`spark-submit jobs/persistence.py ...` takes the arguments of `tiewise persistence`."""

from tiewise.cli import main

if __name__ == "__main__":
    main("persistence")
