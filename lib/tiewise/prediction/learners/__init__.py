"""The four classifiers, fitted to counts of ties in cells."""
