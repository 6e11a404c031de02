"""Every setting, declared once for the command line, `tabship.toml` and the Python keywords."""
