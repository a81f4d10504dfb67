"""The one error that users are meant to read."""


class UserError(ValueError):
    """A mistake in a file, option or request. The message names the place and the cure."""
