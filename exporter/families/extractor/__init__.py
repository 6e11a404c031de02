"""Extractive question answering: models that point to the answer in a text."""
