import pytest


@pytest.fixture
def file(tmp_path):
    """Writes text or bytes to a new file."""

    def write(content, name=None):
        path = tmp_path / (name or f"file{len(list(tmp_path.iterdir()))}.csv")
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
