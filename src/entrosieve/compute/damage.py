"""Arrays on disk, whose damage shows only when the damaged part is read."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from traceback import walk_tb

READERS = {"anndata", "h5py", "numcodecs", "zarr"}


@contextmanager
def decoding(title: str) -> Iterator[None]:
    """Give one message for whatever another library's reader raises of a damaged file."""
    try:
        yield
    except MemoryError, PermissionError:
        raise
    except Exception as error:
        raise ValueError(f"this is not a whole {title} file ({' '.join(str(error).split())})") from None


@contextmanager
def reading_store() -> Iterator[None]:
    """Give one message for whatever a decoder raises. In a Dask graph, only the traceback tells whose error it is."""
    try:
        yield
    except (EOFError, IndexError, OSError, RuntimeError, SystemError, ValueError, zlib.error) as error:
        files = (Path(frame.f_code.co_filename) for frame, _ in walk_tb(error.__traceback__))
        if not any(READERS.intersection(path.parts[-4:-1]) for path in files):
            raise
        raise ValueError(
            f"a chunk of the stored array is damaged or cannot be read ({error}): copy or write it again"
        ) from error
