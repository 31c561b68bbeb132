"""The one exception that users are meant to see."""


class Problem(Exception):
    """Names a cause and its fix: a problem document over HTTP, one line in a terminal."""

    def __init__(self, detail: str, *, status: int = 422, field: str | None = None) -> None:
        super().__init__(detail)
        self.detail = detail
        self.status = status
        self.field = field
