"""The exceptions that tiewise raises on purpose."""


class TiewiseError(Exception):
    """A failure whose message is all the user needs. The command line exits 1."""


class InputError(TiewiseError):
    """A fault in the input or the settings. The command line exits 2."""
