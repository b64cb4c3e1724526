"""The one error that users are meant to see."""


class InputError(Exception):
    """A fault in what the user gave. The message is one line that names the file or value, and the cause."""
