"""`spark-submit jobs/generate.py ...` takes the arguments of `tiewise generate`."""

from tiewise.cli import main

if __name__ == "__main__":
    main("generate")
