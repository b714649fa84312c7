"""The one exception that callers need to catch."""


class BSSError(ValueError):
    """Something that the caller can mend. The message names the cause."""
