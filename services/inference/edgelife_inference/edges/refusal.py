"""How a command is turned down."""


class RefusedError(Exception):
    """A command makes no sense as things stand. The message is for whoever sent it."""
