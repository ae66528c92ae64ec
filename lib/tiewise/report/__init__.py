"""One page of findings, and its figures, from the tables of a results folder."""
