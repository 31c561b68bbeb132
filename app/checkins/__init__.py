"""Check-ins: storing them, paging through them and deleting one."""
