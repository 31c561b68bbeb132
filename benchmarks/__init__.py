"""Scripts that measure. Each one's first lines say how to run it."""

from wherenext.app.settings import forget_environment

# They write to the service that they are given, which must never be a developer's own.
forget_environment()
