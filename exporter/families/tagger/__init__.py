"""Token classifiers, which find entities in a text."""
