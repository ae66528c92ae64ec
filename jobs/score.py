"""`spark-submit jobs/score.py ...` takes the arguments of `tiewise score`."""

from tiewise.cli import main

if __name__ == "__main__":
    main("score")
