"""`python -m platform.contract`: check a method against what a sweep relies on."""

from typing import Annotated, Any

import typer

from platform import cli, console
from search_spaces.syntax import parse_override
from trainables.base.errors import Failure
from trainables.methods.registry import MethodRef


def run(method: str, **settings: Any) -> dict[str, str | None]:
    """Each check's name, with the cause if it failed."""
    from trainables.contract import Broken, Contract, small_dataset

    found = MethodRef.find(method).with_networks([settings])
    data = small_dataset(found.settings(settings).on_graphs)
    results: dict[str, str | None] = {}
    try:
        checks = Contract(found, settings, data).checks
    except Broken as error:
        return {"trains": str(error)}
    for check in checks:
        try:
            check()
            results[check.__name__] = None
        except Broken as error:
            results[check.__name__] = str(error)
    return results


def contract_command(
    method: Annotated[str, typer.Argument(metavar="METHOD", help="module:Class, or a built-in name.")],
    set: Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A setting.")] = None,
) -> None:
    """Check that a method learns, repeats, resumes and reloads, and that test labels never reach it.

    Example: `python -m platform.contract my_method:MeanGap --set lam=2`
    """
    results = run(method, **dict(map(parse_override, set or ())))
    for name, cause in results.items():
        console.out.print(f"{'FAILED' if cause else 'ok':6} {name.replace('_', ' ')}{f': {cause}' if cause else ''}")
    if any(results.values()):
        raise Failure(f"{method} breaks the contract")


if __name__ == "__main__":
    cli.main(contract_command)
