"""Sentence embedders in sentence-transformers' format."""
