"""`spark-submit jobs/forecast.py ...` takes the arguments of `tiewise forecast`."""

from tiewise.cli import main

if __name__ == "__main__":
    main("forecast")
