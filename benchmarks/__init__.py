"""Scripts that measure. Each one's first lines say how to run it."""

import os

# They write to the service that they are given, which must never be a developer's own.
for _name in [name for name in os.environ if name.upper().startswith("WHERENEXT_")]:
    del os.environ[_name]
