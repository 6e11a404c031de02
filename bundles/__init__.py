"""Assembling a static site, serving it, and checking it in a browser. Nothing here imports torch."""
