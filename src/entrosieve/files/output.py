"""An output folder, which holds one whole run beside whatever else its owner keeps there."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path

from ..compute.atomic import replacing, scratch_in
from ..compute.interrupts import held, unwinding

MANIFEST = ".entrosieve.json"  # the SHA-256 of each file of the run, by its path within the folder


class OutputFolder:
    """A run is written to ``draft``, and then takes the place of the run before it.

    A file is ours to replace only if the manifest lists it, it has not changed since, and it is no input.
    """

    def __init__(self, path: Path, draft: Path, inputs: Iterable[Path]) -> None:
        self.path, self.draft = path, draft
        self._inputs = {_identity(given) for given in inputs if os.path.exists(given)}

    def claim(self, *names: str) -> None:
        """Refuse now, before the work, if one of these files or folders could not be written in the end."""
        self._refuse_others(names, {name for name in self._earlier_run() if not self._is_input(name)})

    def publish(self) -> None:
        written = {name: _digest(self.draft / name) for name in _files_under(self.draft)}
        listed = self._earlier_run()
        kept = {name: digest for name, digest in listed.items() if self._is_input(name)}
        self._refuse_others(os.listdir(self.draft), earlier := listed.keys() - kept)
        # In this order, even after a power cut the manifest lists every file of ours.
        with held():
            for name in earlier:
                (self.path / name).unlink()
                _remove_empty(self.path / folder for folder in Path(name).parents[:-1])
            with replacing(self.path / MANIFEST) as scratch:
                scratch.write_text(json.dumps({"files": kept | written}, indent=0), encoding="utf-8")
            for name in written:
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                (self.draft / name).replace(self.path / name)

    def _earlier_run(self) -> dict[str, str]:
        try:
            listed = dict(json.loads((self.path / MANIFEST).read_bytes())["files"])
        except FileNotFoundError, KeyError, TypeError, ValueError:
            return {}
        # Only what a walk of the folder finds, so that no entry and no link can lead outside it.
        tops = {name.partition("/")[0] for name in listed} & set(os.listdir(self.path))
        return {
            name: listed[name]
            for top in tops
            for name in _files_under(self.path, top)
            if name in listed
            and not (self.path / name).is_symlink()
            and _digest(self.path / name) == listed[name]
        }

    def _is_input(self, name: str) -> bool:
        places = [self.path / part for part in (Path(name), *Path(name).parents[:-1])]
        return any(_identity(place) in self._inputs for place in places if place.exists())

    def _refuse_others(self, names: Iterable[str], earlier: set[str]) -> None:
        for top in names:
            files = _files_under(self.path, top)
            if not os.path.lexists(self.path / top) or (
                earlier.issuperset(files) and (files or "." not in top)
            ):
                continue
            name = min(set(files) - earlier, default=top)
            what = "is an input" if self._is_input(name) else "is not as an earlier run left it"
            raise FileExistsError(
                f"{self.path / name} {what}, so it is not replaced and nothing was written: "
                "choose another folder with --out, or move the file"
            )


@contextmanager
def output_folder(path: Path, inputs: Iterable[Path]) -> Iterator[OutputFolder]:
    """Yield a folder to write a run to. Unless the block publishes it, everything is left as it was."""
    if os.path.lexists(path) and not path.is_dir():
        raise NotADirectoryError(f"{path} is a file, but --out takes a folder")
    made = list(takewhile(lambda folder: not folder.exists(), [path, *path.parents]))
    with unwinding():
        try:
            with scratch_in(path) as draft:
                draft.mkdir(parents=True)
                yield OutputFolder(path, draft, inputs)
        finally:
            _remove_empty(made)


def _files_under(root: Path, name: str = "") -> list[str]:
    """Return the files and links at or below a name, as paths from the root."""
    place = root / name
    if place.is_dir() and not (name and place.is_symlink()):
        return [
            file
            for inner in os.listdir(place)
            for file in _files_under(root, (Path(name) / inner).as_posix())
        ]
    return [name] if os.path.lexists(place) else []


def _remove_empty(folders: Iterable[Path]) -> None:
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()


def _identity(path: Path) -> tuple[int, int]:
    """Return what every spelling of a path shares: links, letter case and all."""
    status = path.stat()
    return status.st_dev, status.st_ino


def _digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
