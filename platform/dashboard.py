"""`python -m platform.dashboard`: TensorBoard and optuna-dashboard on a run, on loopback."""

import socket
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
    """Serve both until interrupted."""
    from platform.store.folder import read_versioned

    folder = Path(run).expanduser()
    read_versioned(folder / "run.json", "run")
    if not find_spec("optuna_dashboard"):
        raise BadInput('optuna-dashboard is not installed. In the checkout, run: pip install ".[dashboards]"')
    import optuna_dashboard
    from optuna.storages.journal import JournalFileBackend, JournalStorage
    from tensorboard.program import TensorBoard

    board = TensorBoard()
    board.configure(logdir=str(folder / "tune"), host=LOOPBACK, port=_free(tensorboard_port), load_fast="false")
    console.out.print(f"TensorBoard: {board.launch()}")
    port = _free(optuna_port)
    console.out.print(f"Optuna: http://{LOOPBACK}:{port}/\nCtrl-C stops both.")
    optuna_dashboard.run_server(JournalStorage(JournalFileBackend(str(folder / "study.log"))), LOOPBACK, port)


def dashboard_command(
    folder: Annotated[Path, typer.Argument(metavar="RUN", help="A run folder, finished or still running.")],
    tensorboard_port: Annotated[int, typer.Option(min=0, max=65535)] = 6006,
    optuna_port: Annotated[int, typer.Option(min=0, max=65535)] = 8080,
) -> None:
    """Open TensorBoard on the learning curves, and optuna-dashboard on the study. Both listen on loopback.

    Example: `python -m platform.dashboard runs/mine`
    """
    run(folder, tensorboard_port, optuna_port)


if __name__ == "__main__":
    cli.main(dashboard_command)
