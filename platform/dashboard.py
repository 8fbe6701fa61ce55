"""`python -m platform.dashboard`: TensorBoard and optuna-dashboard on a run, on loopback."""

import socket
import threading
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from platform import cli, console
from trainables.base.errors import BadInput

LOOPBACK = "127.0.0.1"


def _free(port: int) -> int:
    """This port, or any other if it is taken."""
    with socket.socket() as probe:
        try:
            probe.bind((LOOPBACK, port))
        except OSError:
            probe.bind((LOOPBACK, 0))
        return probe.getsockname()[1]


def run(run: str | Path, tensorboard_port: int = 6006, optuna_port: int = 8080) -> None:
    """Serve both until interrupted. In a study, each further data set has a TensorBoard on the next port."""
    from platform.search.logs import board_folder
    from platform.store.folder import RUN, read_run_file

    folder = Path(run).expanduser()
    names = dict.fromkeys(info.data_name for info in read_run_file(folder).folds)
    if not find_spec("optuna_dashboard"):
        raise BadInput('optuna-dashboard is not installed. In the checkout, run: pip install ".[dashboards]"')
    import optuna_dashboard
    from optuna.storages.journal import JournalFileBackend, JournalStorage
    from tensorboard.program import TensorBoard

    journal, began = folder / "study.log", (folder / RUN).stat().st_mtime
    _await_results(folder, "the sweep", lambda: journal.exists() and journal.stat().st_mtime > began)
    storage, port = JournalStorage(JournalFileBackend(str(journal))), _free(optuna_port)
    server = threading.Thread(target=optuna_dashboard.run_server, args=(storage, LOOPBACK, port), daemon=True)
    server.start()
    console.out.print(f"Optuna: http://{LOOPBACK}:{port}/")
    for place, name in enumerate(names):
        events, board = board_folder(folder, name), TensorBoard()
        _await_results(folder, name, partial(_has_events, events))
        logdir = events if events.exists() else folder / "tune"  # where formats 1 and 2 have them
        port = _free(tensorboard_port and tensorboard_port + place)
        board.configure(logdir=str(logdir), host=LOOPBACK, port=port, load_fast="false", window_title=name)
        console.out.print(f"TensorBoard of {name}: {board.launch()}")
    console.out.print("Ctrl-C stops them.")
    server.join()


def _has_events(board: Path) -> bool:
    return any(board.glob("*/events.*"))


def _await_results(folder: Path, of: str, are_there: Callable[[], bool]) -> None:
    """A page that is opened before them says that there is no data, and goes on saying so."""
    from platform.store.writer import is_held

    if not are_there() and is_held(folder):
        console.err.print(f"Waiting for the first results of {of}")
    while not are_there() and is_held(folder):
        time.sleep(1)


def dashboard_command(
    folder: Annotated[Path, typer.Argument(metavar="RUN", help="A run folder, finished or still running.")],
    tensorboard_port: Annotated[int, typer.Option(min=0, max=65535, help="Of the first data set.")] = 6006,
    optuna_port: Annotated[int, typer.Option(min=0, max=65535, help="Of optuna-dashboard.")] = 8080,
) -> None:
    """Open TensorBoard on the learning curves, and optuna-dashboard on the study. Both listen on loopback.

    Example: `python -m platform.dashboard runs/mine`
    """
    run(folder, tensorboard_port, optuna_port)


if __name__ == "__main__":
    cli.main(dashboard_command)
