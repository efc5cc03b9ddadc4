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
_PNG = b"\x89PNG"
_CRC = 4  # bytes after the seal, which in a PNG are the CRC of its chunk


class Seal(NamedTuple):
    kind: str
    intact: bool


def blank_seal(kind: str) -> str:
    return f"mcsim-{kind}-sha256-{'0' * 64}"


def _checksum(content: bytes | bytearray | mmap.mmap, start: int, stop: int) -> bytes:
    checksum = hashlib.sha256(content[:start])
    checksum.update(content[stop + _CRC * (content[:4] == _PNG) :])
    return checksum.hexdigest().encode()


def seal(path: Path, kind: str) -> bool:
    """Fill in the file's blank seal, and say whether it had one."""
    content, blank = bytearray(path.read_bytes()), blank_seal(kind).encode()
    if (found := content.rfind(blank)) < 0:
        return False
    stop = found + len(blank)
    content[stop - 64 : stop] = _checksum(content, stop - 64, stop)
    if content.startswith(_PNG):
        chunk = content[content.rfind(b"tEXt", 0, found) : stop]
        content[stop : stop + _CRC] = zlib.crc32(chunk).to_bytes(_CRC)
    path.write_bytes(content)
    return True


def read_seal(content: bytes | mmap.mmap) -> Seal | None:
    seals = [
        Seal(found[1].decode(), found[2] == _checksum(content, *found.span(2)))
        for found in _SEAL.finditer(content)
    ]
    return max(seals, key=lambda seal: seal.intact, default=None)
