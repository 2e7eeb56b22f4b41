"""``entrosieve compile``."""

import os


def compile() -> int:
    """Compile every loop now, so that no later run waits for that or is slowed by the lack of it.

    For servers, images and timings. It takes a minute or two, and lasts until entrosieve is upgraded.

    Example: entrosieve compile
    """
    from ..compute.cache import cache_folder
    from ..compute.jit import compiling_always
    from ..compute.progress import with_progress
    from .warm_up import JOBS

    if (folder := cache_folder()) is None or not os.access(folder, os.W_OK):
        raise ValueError("no folder for machine code can be written to: set NUMBA_CACHE_DIR to one that can")
    with compiling_always():
        for job in with_progress(JOBS, len(JOBS), "Compiling"):
            job()
    print(f"The machine code is in {folder}")
    return 0
