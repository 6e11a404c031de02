"""Ship a small PyTorch model to a browser tab, with proof that it gives the same answers there.

Each command is a function in `tabship.commands`.
"""

__version__ = "0.1.0"
