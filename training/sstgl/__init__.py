"""Self-supervised spatio-temporal graph learning. Equation numbers are the paper's."""
