"""Comparing a run's outcomes with PyTorch's."""
