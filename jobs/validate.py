"""`spark-submit jobs/validate.py ...` takes the arguments of `tiewise validate`."""

from tiewise.cli import main

if __name__ == "__main__":
    main("validate")
