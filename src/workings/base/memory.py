"""Refuse a job that needs more memory than there is, before it starts."""

import contextlib
import os
from pathlib import Path

_ALWAYS_FITS = 1 << 26
_ASSUMED = 1 << 33  # Where the system does not say.
_USABLE_SHARE = 0.8
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def available_bytes() -> int:
    """The free memory, or failing that all of it, and no more than a container's limit."""
    limits = []
    with contextlib.suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with contextlib.suppress(IndexError, ValueError, OSError):
        free = Path("/proc/meminfo").read_text().split("MemAvailable:")[1].split()[0]
        limits.append(int(free) * 1024)
    for path in _CONTAINER_LIMITS:
        with contextlib.suppress(ValueError, OSError):
            limits.append(int(Path(path).read_text()))
    return min(limits, default=_ASSUMED)


def fits_in_memory(n_bytes: int) -> bool:
    """Never choose between methods by this if they could give different answers."""
    return n_bytes <= _ALWAYS_FITS or n_bytes <= _USABLE_SHARE * available_bytes()


def require_memory(n_bytes: int, job: str, instead: str) -> None:
    """Raise MemoryError unless so many bytes will fit.

    For example, `job` is "Average linkage of 200,000 rows" and `instead` is "Ward linkage".
    """
    if not fits_in_memory(n_bytes):
        raise MemoryError(
            f"{job} needs {n_bytes / 1e9:,.1f} GB of memory, and "
            f"{_USABLE_SHARE * available_bytes() / 1e9:,.1f} GB can be spared. Use {instead}."
        )
