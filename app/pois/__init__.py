"""The catalogue of places: edits in SQL, and the copy that each process follows."""
