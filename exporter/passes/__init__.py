"""Rewrites of a finished graph, one to a file. None needs PyTorch.

Each works in place unless it returns a model or a graph's bytes, and its docstring says what it leaves the same.
"""
