"""Return a long-running process's unused memory to the operating system."""

import ctypes
import gc
import os
import sys


def use_system_allocator() -> None:
    """Call before importing Arrow, whose default allocator retains freed memory per thread."""
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")


def release_memory() -> None:
    """Collect reference cycles, then trim the heap, which glibc otherwise keeps at its peak."""
    gc.collect()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(ctypes.c_size_t(0))
