"""What people did with their lists: dismissals, clicks and visits."""
