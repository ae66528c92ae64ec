"""The null models: rewiring whole graphs, or working from degrees and weights alone."""
