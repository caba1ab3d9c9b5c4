"""The three ways in which work fails, each with its own remedy."""


class UserError(Exception):
    """A mistake that the user can mend. The message names the file, the place and the cure."""


class BadRecordError(Exception):
    """A record that no retry can make usable. The host sets it aside and goes on."""


class OutageError(Exception):
    """Something that the host depends on is away for now. It restores its state and retries."""
