"""The API key and the admin key."""
