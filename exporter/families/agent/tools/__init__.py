"""Tools' definitions and their JSON Schemas."""
