"""Arrays of check-ins in; a model and its metrics out."""
