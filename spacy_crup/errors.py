"""The one exception that the package raises for things a user can put right."""


class CrupError(ValueError):
    """Bad input or settings. The message says what was received and what to do next."""
