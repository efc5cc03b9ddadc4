"""A checksum inside a file, which shows that mcsim wrote it and that nothing has changed it.

A writer puts a blank seal somewhere that its format stores text as it is. `seal` then fills in
the SHA-256 of all the other bytes.
"""

import hashlib
import mmap
import re
import zlib
from pathlib import Path
from typing import NamedTuple

_SEAL = re.compile(rb"mcsim-([a-z_]+)-sha256-([0-9a-f]{64})")
_DIGITS = 64  # of a SHA-256
_PNG = b"\x89PNG"
_CRC = 4  # bytes after the seal, which in a PNG are the CRC of its chunk


class Seal(NamedTuple):
    kind: str
    intact: bool


def blank_seal(kind: str) -> str:
    return f"mcsim-{kind}-sha256-{'0' * _DIGITS}"


def _checksum(content: bytes | bytearray | mmap.mmap, start: int, stop: int) -> bytes:
    """The SHA-256 of a file without the seal's digits, which lie from `start` to `stop`."""
    if content[: len(_PNG)] == _PNG:
        stop += _CRC  # which changes with the digits
    checksum = hashlib.sha256(content[:start])
    checksum.update(content[stop:])
    return checksum.hexdigest().encode()


def seal(path: Path, kind: str) -> bool:
    """Fill in the file's blank seal, and say whether it had one."""
    content = bytearray(path.read_bytes())
    blank = blank_seal(kind).encode()
    found = content.rfind(blank)
    if found < 0:
        return False
    stop = found + len(blank)
    start = stop - _DIGITS
    content[start:stop] = _checksum(content, start, stop)
    if content.startswith(_PNG):
        chunk = content[content.rfind(b"tEXt", 0, found) : stop]
        content[stop : stop + _CRC] = zlib.crc32(chunk).to_bytes(_CRC)
    path.write_bytes(content)
    return True


def read_seal(content: bytes | mmap.mmap) -> Seal | None:
    """A file's first intact seal, or else its first broken one, or None if it has none."""
    seals = []
    for found in _SEAL.finditer(content):
        kind, digits = found.groups()
        start, stop = found.span(2)
        seals.append(Seal(kind.decode(), intact=digits == _checksum(content, start, stop)))
    return max(seals, key=lambda seal: seal.intact, default=None)
