"""`spark-submit jobs/compare.py ...` takes the arguments of `tiewise compare`."""

from tiewise.cli import main

if __name__ == "__main__":
    main("compare")
