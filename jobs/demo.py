"""`spark-submit jobs/demo.py ...` takes the arguments of `tiewise demo`."""

from tiewise.cli import main

if __name__ == "__main__":
    main("demo")
