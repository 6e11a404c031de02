"""Metrics, gates and reports, for any model family and any backend."""
