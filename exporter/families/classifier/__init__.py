"""transformers sequence classifiers: single-label, multi-label and regression, on texts or pairs."""
