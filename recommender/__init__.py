"""A model, a history and a query in; a ranked list out."""
