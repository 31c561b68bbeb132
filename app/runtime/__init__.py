"""What any process may need: logs, progress bars, scratch folders, batching and Redis."""
