"""Checkpoint to graphs and weights."""
