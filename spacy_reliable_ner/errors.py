"""The error that the command line prints without a traceback."""


class InputError(ValueError):
    """A file, setting or pipeline cannot be used. The message names the cause and the remedy."""
