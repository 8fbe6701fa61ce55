"""A model of a user's own method or network carries code. It runs only if this user has run that code, or says to."""

from collections.abc import Iterable
from pathlib import Path

from platform.store.own_metrics import is_trusted, trust_mark
from trainables.base.errors import BadInput
from trainables.base.user_code import UserCode
from trainables.methods.registry import MethodRef


def trust(codes: Iterable[UserCode]) -> None:
    """Remember that this user has run this code."""
    for code in codes:
        trust_mark(code).touch()


def require_trusted(method: MethodRef, folder: Path) -> None:
    """Refuse code that this user has neither run before nor has at hand under the same name."""
    for code in method.user_code:
        at_hand = UserCode.find(code.name)
        if code.imports and at_hand.imports not in ("", code.imports):
            raise BadInput(
                f"the files that '{code.name}' imports were edited since this model was trained, so its scores may "
                "differ. Restore them, or pass --trust-code"
            )
        if not is_trusted(code):
            raise BadInput(
                f"this model runs the code of '{code.name}'. Read the Python files in {folder}, then pass --trust-code"
            )
