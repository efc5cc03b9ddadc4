"""Digests that tell experiments apart."""

import hashlib
import json
from typing import Any

import cloudpickle


def _pickled(value: Any) -> str:
    return cloudpickle.dumps(value).hex()


def digest(data: Any) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True, default=_pickled).encode()).hexdigest()[
        :24
    ]
