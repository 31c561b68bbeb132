"""A made-up city, and the demo that serves it."""
