"""What `wherenext evaluate` reads."""
