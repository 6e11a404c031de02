"""Graph blocks that the model families share."""
