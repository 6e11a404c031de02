"""Writing and reading a site."""
