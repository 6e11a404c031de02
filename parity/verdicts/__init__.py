"""Holding a comparison to limits and to a baseline."""
