"""Runs at interpreter start: lets the standard `platform` module also serve as fairsweep's package."""

import os.path
import sys


def attach() -> None:
    for entry in sys.path:
        folder = os.path.join(entry, "platform")  # noqa: PTH118 (pathlib would slow every start)
        if os.path.isfile(os.path.join(folder, "sweep.py")):  # noqa: PTH113, PTH118
            import platform

            # Pickling by value on Ray workers needs `__package__`.
            vars(platform).update(__path__=[folder], __package__="platform")
            vars(platform)["__spec__"].submodule_search_locations = [folder]
            return
