"""`spark-submit jobs/ties.py ...` takes the arguments of `tiewise ties`."""

from tiewise.cli import main

if __name__ == "__main__":
    main("ties")
