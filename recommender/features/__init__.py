"""The ranker's features: one implementation for training, evaluation and serving."""
