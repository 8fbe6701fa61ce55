"""A model of a user's own method carries code. It runs only if this user has run that code, or says to."""

import hashlib
from pathlib import Path

from trainables.base.errors import BadInput
from trainables.data.fetch import cache_folder
from trainables.methods.registry import METHODS, MethodRef


def _mark(method: MethodRef) -> Path:
    return cache_folder() / f"trusted-{hashlib.sha256((method.source or method.name).encode()).hexdigest()}"


def trust(method: MethodRef) -> None:
    if method.name not in METHODS:
        _mark(method).touch()


def require_trusted(method: MethodRef, file: Path) -> None:
    if (
        method.name not in METHODS
        and not _mark(method).exists()
        and not (method.source and MethodRef.find(method.name) == method)
    ):
        raise BadInput(f"this model runs the code of '{method.name}'. Read it in {file}, then pass --trust-code")
