"""The one exception that means "could not judge". Anything else that escapes is a bug."""


class InputError(Exception):
    """A wrong call, or bad or missing input. The message names the cause and the remedy."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message
