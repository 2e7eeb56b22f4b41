"""The folder that holds machine code. It is named after the whole package's source, so no edit goes unseen."""

import hashlib
import os
import shutil
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
PREFIX = f"entrosieve-{sys.implementation.cache_tag}-"


def source_stamp() -> str:
    digest = hashlib.sha256()
    for path in sorted(PACKAGE.rglob("*.py")):
        digest.update(path.relative_to(PACKAGE).as_posix().encode() + b"\0" + path.read_bytes())
    return digest.hexdigest()[:20]


@cache
def cache_folder() -> Path | None:
    """Return the first place that has this source's folder, even read-only, or can take it."""
    name, beside = PREFIX + source_stamp(), PACKAGE / "__pycache__"
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return _made(Path(chosen).absolute() / name)
    if folder := _made(beside / name):
        for earlier in set(beside.glob(f"{PREFIX}*")) - {folder}:  # pip leaves them behind
            shutil.rmtree(earlier, ignore_errors=True)
        return folder
    from platformdirs import user_cache_path

    return _made(user_cache_path("entrosieve") / name)


def _made(folder: Path) -> Path | None:
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK) or any(folder.glob("*.nbi")):
            return folder
    return None


def is_cached(name: str) -> bool:
    return (folder := cache_folder()) is not None and (folder / f"{name}.nbi").is_file()


def seconds_spent(name: str) -> float:
    """Return for how long earlier runs have interpreted this loop."""
    with suppress(OSError, ValueError):
        if folder := cache_folder():
            return float((folder / f"{name}.seconds").read_text())
    return 0.0


def add_seconds(name: str, seconds: float) -> None:
    with suppress(OSError):
        if folder := cache_folder():
            (folder / f"{name}.seconds").write_text(f"{seconds_spent(name) + seconds:.4f}")
