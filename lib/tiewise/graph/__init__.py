"""The tie table as a GraphFrames graph, and how it falls apart as ties are removed."""
