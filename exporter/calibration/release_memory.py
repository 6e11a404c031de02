"""Giving freed memory back to the system."""

import ctypes
import platform


def trim_heap() -> None:
    """glibc keeps the holes that tensors leave, and reuses them poorly. They came to 2 GB for the 421M model."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
