"""Short names for values, such as the settings that a file was made under."""

import hashlib
import json
from typing import Any


def digest(value: Any) -> str:
    """Of any value that JSON can hold. Equal values have equal digests."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:8]
