"""Writing files so that a crash, a full disk or an open reader loses nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mcsim.errors import InputError, RunError


def writable(path: str | os.PathLike[str]) -> Path:
    """The real place of an output file, with its folder made."""
    target = Path(path).expanduser().resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.exists() and not target.is_file():
            raise InputError(f"{path}: cannot be written, since it is not a plain file")
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from error
    return target


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A file to write aside, which takes the place of `path` only once it is whole."""
    target = writable(path)
    draft = target.with_name(f".{target.name}.{os.getpid()}.draft")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(target)
    except (OSError, RuntimeError) as error:  # netCDF4 reports a full disk as a RuntimeError
        cause = getattr(error, "strerror", None) or f"{error} (is the disk full?)"
        raise RunError(f"{path}: could not be written: {cause}") from error
    finally:
        with suppress(OSError):
            draft.unlink()
