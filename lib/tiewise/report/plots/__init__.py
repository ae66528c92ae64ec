"""Functions that draw on a Matplotlib figure. They read no files and word no findings."""
