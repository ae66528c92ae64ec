"""Each section turns results into findings, figures and tables."""
