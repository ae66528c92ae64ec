"""One module a command: its `Options`, and `run(options, runtime)`."""
