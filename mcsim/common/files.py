"""The one way in which files are written: atomically, and never over a user's own.

mcsim knows a file of its own by its seal. A CSV has no room for one, so its checksum lies in a
hidden file beside it. A file that has been edited since is the user's.
"""

import hashlib
import mmap
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from mcsim.common.seals import read_seal, seal
from mcsim.errors import InputError, RunError, keyword

PathLike = str | os.PathLike[str]

FORCE_ADVICE = f"choose another output, or replace it with {keyword('force', True)}"
_LONGEST_NAME = 200  # bytes; file systems allow 255, and helper files add to the name
_TRIAL_BYTES = 1 << 20
_SUPERSEDED = {
    "result": "prediction",
    "result_export": "prediction_export",
    "result_report": "prediction_report",
}
"""For a kind of output, the one other kind that it may replace."""
_OF_UNKNOWN_SUBJECT = "report", "export"  # as version 0.2.0 marked them


def real_path(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"expected the path of a file, not {type(path).__name__}")
    try:
        return Path(path).expanduser().resolve()
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"{str(path)!r} is no usable path: {error}") from error


def short_name(target: Path) -> str:
    """The file's name, as the names of its helper files contain it."""
    name = os.fsencode(target.name)
    return target.name if len(name) <= _LONGEST_NAME else hashlib.sha256(name).hexdigest()


def writable(path: PathLike) -> Path:
    """The real place of an output file, with its folder made."""
    target = real_path(path)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.exists() and not target.is_file():
            raise InputError(f"{path}: cannot be written, since it is not a plain file")
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from error
    return target


def _record(target: Path) -> Path:
    """The hidden file that holds the checksum and kind of a file with no room for a seal."""
    return target.with_name(f".{short_name(target)}.mcsim")


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _written_as(target: Path) -> str | None:
    """The kind of output that a file is, if mcsim wrote it and it is unchanged."""
    with suppress(OSError, ValueError):
        lines = _record(target).read_text("ascii").splitlines()
        kind_by_checksum = dict(line.split() for line in lines)
        return kind_by_checksum.get(_checksum(target))
    with suppress(OSError, ValueError), target.open("rb") as file:  # mmap refuses an empty file
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            found = read_seal(content)
        return found.kind if found and found.intact else None
    return None


def claim(path: PathLike, kind: str, force: bool) -> Path:
    """The real place of an output, if nothing would be lost by writing this kind of file there."""
    target = writable(path)
    if force or not target.exists() or not target.stat().st_size:
        return target
    earlier = _written_as(target)
    if earlier is None:
        raise InputError(
            f"{path}: exists, and mcsim did not write it or it has been changed; {FORCE_ADVICE}"
        )
    if earlier in _OF_UNKNOWN_SUBJECT:
        raise InputError(
            f"{path}: holds an earlier version's {earlier}, which may be of another kind; "
            f"{FORCE_ADVICE}"
        )
    if earlier not in (kind, _SUPERSEDED.get(kind)):
        held = earlier.replace("_", " ")
        raise InputError(f"{path}: holds mcsim's {held}, another kind of output; {FORCE_ADVICE}")
    return target


def _refusal_to_grow(draft: Path) -> OSError | None:
    """The system's error on adding to a draft, if there is one.

    It tells why a write failed, since netCDF4 and matplotlib misreport a full disk.
    """
    try:
        with draft.open("ab") as file:
            file.write(os.urandom(_TRIAL_BYTES))  # which no file system can compress away
            os.fsync(file.fileno())
    except OSError as error:
        return error
    return None


@contextmanager
def drafting(path: PathLike) -> Iterator[Path]:
    """A hidden file beside `path`, which is removed afterwards."""
    target = writable(path)
    draft = target.with_name(f".{short_name(target)}.{uuid4().hex[:12]}.draft")
    try:
        yield draft
    except RunError:
        raise
    except Exception as error:
        cause = _refusal_to_grow(draft) or error
        if not isinstance(cause, OSError | RuntimeError):
            raise
        reason = getattr(cause, "strerror", None) or cause
        raise RunError(f"{path}: could not be written: {reason}") from error
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A file to write aside, which takes the place of `path` only once it is whole."""
    with drafting(path) as draft:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        with suppress(OSError):
            shutil.copymode(real_path(path), draft)
        draft.replace(real_path(path))


@contextmanager
def writing(path: PathLike, kind: str, force: bool) -> Iterator[Path]:
    """Claim an output, and give a file to write in its place. It may hold a `blank_seal(kind)`."""
    target = claim(path, kind, force)
    with replacing(path) as draft:
        yield draft
        if not seal(draft, kind):
            _write_record(target, draft, kind)


def _write_record(target: Path, draft: Path, kind: str) -> None:
    """Record the checksum of a draft that is about to replace `target`.

    The old file's is kept too, so that it is still known after a crash before the rename.
    """
    lines = []
    old_kind = _written_as(target) if target.exists() else None
    if old_kind:
        lines.append(f"{_checksum(target)} {old_kind}\n")
    with replacing(_record(target)) as record:
        lines.append(f"{_checksum(draft)} {kind}\n")
        record.write_text("".join(lines), "ascii")
