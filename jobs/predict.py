"""`spark-submit jobs/predict.py ...` takes the arguments of `tiewise predict`."""

from tiewise.cli import main

if __name__ == "__main__":
    main("predict")
