"""Rewrites of a finished graph, one to a file. None needs PyTorch."""
