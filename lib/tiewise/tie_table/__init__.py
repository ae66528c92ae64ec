"""The tie table: temporal features and neighbourhood overlap of every tie."""
