"""The one error that users are meant to read."""


class InputError(ValueError):
    """A mistake in a file, option or parameter. The message names the cause and the remedy."""
