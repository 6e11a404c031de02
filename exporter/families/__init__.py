"""The model families. Each is a subpackage, and has its other half in the library's `families/`."""
