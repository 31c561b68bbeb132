"""People and their data: finding, exporting, merging and erasing."""
