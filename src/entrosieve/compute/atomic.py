"""Files that appear whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .interrupts import held, unwinding


@contextmanager
def scratch_in(folder: Path, suffix: str = "") -> Iterator[Path]:
    """Yield a new hidden name. Whatever has it in the end is removed, after Ctrl-C and SIGTERM too."""
    scratch = folder / f".entrosieve-{uuid.uuid4().hex[:12]}{suffix}"
    with unwinding():
        try:
            yield scratch
        finally:
            with held():
                if scratch.is_dir():
                    shutil.rmtree(scratch)
                scratch.unlink(missing_ok=True)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path that takes the place of ``path`` once the block has succeeded."""
    target = Path(path)
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {target}: the folder {target.parent} does not exist")
    with scratch_in(target.parent, target.suffix) as scratch:
        yield scratch
        scratch.replace(target)
