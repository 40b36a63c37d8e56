"""The one error that users see."""


class UserError(Exception):
    """Bad input or a bad situation. The message gives the cause and the fix."""

    def __init__(self, message: str, *, file: object = "", line: int = 0) -> None:
        super().__init__(message)
        self.message = message
        self.file = str(file)
        self.line = line

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part)
        if not place:
            return self.message
        return f"{place}: {self.message}"
