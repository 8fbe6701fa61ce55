"""A Ray to run on: the user's own, a cluster's, or a private one that listens on loopback and contacts nothing."""

import logging
import os
import secrets
import signal
import site
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import ray

from platform.console import err
from platform.execute.placement import cpu_count
from platform.execute.ray import internals
from platform.execute.ray.environment import variables
from platform.execute.ray.reaper import MARK, reaped
from trainables.base.errors import BadInput
from trainables.base.gpu import nvidia_driver_is_installed
from trainables.methods.registry import MethodRef

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
LONGEST_TEMP = 22  # characters, so that Ray's socket paths fit the system's limit


@contextmanager
def connected(
    address: str | None, cpus: int | None, dashboard: bool, methods: Sequence[MethodRef] = (), most: int = sys.maxsize
) -> Iterator[bool]:
    """Connect to the Ray that this process already has, else to `address`, else start a private one.

    Yields whether the Ray is someone else's, and so might grow.

    No other thread may be computing when this is entered. Ray forks to start its daemons, and a fork during a
    matrix product can leave OpenBLAS spinning for ever.

    Args:
        address: A cluster's address, such as `auto`.
        cpus: How many workers a private Ray starts. By default, one for each CPU.
        dashboard: Whether a private Ray serves its dashboard.
        methods: What a private Ray's workers import while the driver is still busy.
        most: The most jobs that will ever run at once, beyond which workers would be wasted.
    """
    if ray.is_initialized():
        yield True
        return
    own = _attached(address) if address else _private(min(cpus or cpu_count(), most), dashboard, methods)
    # `ray.init` sets this variable when its threads are already running, so the name must be there before.
    with variables({"PYTHONBREAKPOINT": os.environ.get("PYTHONBREAKPOINT", "")}), own:
        yield bool(address)


@contextmanager
def _interruptible() -> Iterator[None]:
    """Ctrl-C takes effect at once, and not between two steps of the sweep: an address may never answer."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


@contextmanager
def _children_in_own_groups() -> Iterator[None]:
    """A signal to our process group, as from `timeout`, must not end Ray before the sweep has stopped in good order."""
    starting = threading.Event()

    def leave_group() -> None:
        if starting.is_set():
            os.setpgrp()

    os.register_at_fork(after_in_child=leave_group)  # it cannot be unregistered
    starting.set()
    try:
        yield
    finally:
        starting.clear()


@contextmanager
def _attached(address: str) -> Iterator[None]:
    try:
        with _interruptible(), internals.signals_left_alone(), internals.no_copy_of_the_working_folder():
            ray.init(address, logging_level=logging.ERROR, runtime_env={"env_vars": ONE_THREAD})
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise BadInput(f"--address {address}: {error}") from None
    try:
        yield
    finally:
        ray.shutdown()


def _preloaded(methods: Sequence[MethodRef]) -> list[str]:
    modules = ["trainables.jobs.worker", "trainables.trainable", "trainables.trial"]
    if nvidia_driver_is_installed():
        return modules  # torch must wait until the worker is told which card is its own
    return [*modules, *dict.fromkeys(method.module for method in methods if method.module)]


@contextmanager
def _private(cpus: int, dashboard: bool, methods: Sequence[MethodRef]) -> Iterator[None]:
    root = tempfile.gettempdir()
    home = tempfile.mkdtemp(prefix="fs-", dir=root if len(root) <= LONGEST_TEMP else "/tmp")
    token = Path(home, "token")
    for_driver_too = {
        "RAY_AUTH_MODE": os.environ.get("RAY_AUTH_MODE"),  # before 2.61, `ray.init` sets it, and it must be put back
        "RAY_AUTH_TOKEN": None,  # a cluster's token, which would come before the file
        "RAY_AUTH_TOKEN_PATH": str(token),
        "RAY_TMPDIR": home,
    }
    for_daemons = ONE_THREAD | {
        MARK: home,
        "SPT_NOENV": "1",  # or a process that sets its title overwrites its environment, and the mark with it
        "HOME": home,
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # the one switch that binds every socket to loopback
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "off",
        "RAY_preload_python_modules": ",".join(_preloaded(methods)),
        "RAY_num_workers_soft_limit": str(cpus),  # or Ray ends the warm workers once Tune has reserved the CPUs
        "RAY_raylet_client_connect_timeout_milliseconds": "20",  # or the raylet often sleeps for a second as it starts
        "RAY_raylet_client_num_connect_attempts": "500",  # ten seconds in all, as by default
    }
    with (
        reaped(home),
        variables(for_driver_too),
        internals.separate_token(),
        internals.loopback_only(),
    ):
        # Unless this file is in its HOME, a head looks up cloud metadata even with usage statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        token.write_text(secrets.token_hex(32))
        try:
            with (
                variables(for_daemons),
                internals.no_copy_of_the_working_folder(),
                internals.signals_left_alone(),
                _children_in_own_groups(),
            ):
                context = ray.init(
                    "local",
                    num_cpus=cpus,
                    include_dashboard=dashboard,
                    dashboard_host="127.0.0.1",
                    logging_level=logging.ERROR,
                )
            if dashboard:
                err.print(f"Ray's dashboard: http://{context.dashboard_url} (token: cat {token})")
            yield
        finally:
            with internals.daemons_killed_at_once():
                ray.shutdown()
