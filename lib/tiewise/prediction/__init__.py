"""Which temporal features predict overlap, and a strength for every tie."""
