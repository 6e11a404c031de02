"""Two releases of a model, answer by answer."""
