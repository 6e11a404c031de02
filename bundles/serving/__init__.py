"""Serving a site, and reading one that is served."""
