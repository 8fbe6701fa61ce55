"""A Ray to run on: the user's own, a cluster's, or a private one that listens on loopback and contacts nothing."""

import logging
import os
import secrets
import site
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock

import ray
from ray._private import ray_constants
from ray._private.accelerators import get_accelerator_manager_for_resource
from ray._private.utils import get_num_cpus
from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

from platform.console import err
from trainables.base.errors import BadInput
from trainables.methods.registry import MethodRef

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
LONGEST_TEMP = 24  # characters, so that Ray's socket paths fit the system's limit


@contextmanager
def connected(
    address: str | None, cpus: int | None, dashboard: bool, methods: Sequence[MethodRef] = (), most: int = sys.maxsize
) -> Iterator[bool]:
    """Yields whether the Ray is someone else's, and so might grow.

    A private one starts a worker for each CPU, or `most`. Each imports the methods while the driver is still busy.
    """
    if ray.is_initialized():
        yield True
    elif address:
        try:
            ray.init(address, logging_level=logging.ERROR, runtime_env={"env_vars": ONE_THREAD})
        except (ConnectionError, ValueError, RuntimeError) as error:
            raise BadInput(f"--address {address}: {error}") from None
        try:
            yield True
        finally:
            ray.shutdown()
    else:
        with _private(min(cpus or int(get_num_cpus()), most), dashboard, methods):
            yield False


def _preloaded(methods: Sequence[MethodRef]) -> list[str]:
    modules, gpus = ["trainables.jobs.worker", "trainables.trainable"], get_accelerator_manager_for_resource("GPU")
    if gpus and gpus.get_current_node_num_accelerators():
        return modules  # torch must wait until the worker is told which card is its own
    return [*modules, "trainables.trial", *(method.module for method in methods if method.module)]


@contextmanager
def _lean(dashboard: bool, methods: Sequence[MethodRef]) -> Iterator[None]:
    """Leave out the daemons that would serve nobody."""
    unused = ["node.Node.start_monitor"]  # the autoscaler
    if not dashboard:  # its server, and its agent's metrics
        unused += ["node.Node.start_api_server", "utils.get_dashboard_dependency_error"]
    if all(method.module for method in methods):  # what relays a method's `print`
        unused += ["node.Node.start_log_monitor"]
    with ExitStack() as patches:
        for name in unused:
            patches.enter_context(mock.patch(f"ray._private.{name}"))
        yield


@contextmanager
def _private(cpus: int, dashboard: bool, methods: Sequence[MethodRef]) -> Iterator[None]:
    root = tempfile.gettempdir()
    root = root if len(root) <= LONGEST_TEMP else "/tmp"
    with tempfile.TemporaryDirectory(prefix="fs-", dir=root, ignore_cleanup_errors=True) as home:
        # Unless this file is in its HOME, a head looks up cloud metadata even with usage statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        token = Path(home, "token")
        token.write_text(secrets.token_hex(32))
        environment = ONE_THREAD | {
            "HOME": home,
            "PYTHONUSERBASE": site.getuserbase(),
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # the one switch that binds every socket to loopback
            "RAY_preload_python_modules": ",".join(_preloaded(methods)),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "off",
            "RAY_AUTH_TOKEN_PATH": str(token),
        }
        # Ray read that switch when it was imported, and it keeps the last token that it saw.
        # Under `uv run` it would also copy the working folder, data and all, and start its workers through uv.
        with mock.patch.multiple(ray_constants, ENABLE_RAY_CLUSTER=False, RAY_ENABLE_UV_RUN_RUNTIME_ENV=False):
            AuthenticationTokenLoader.instance().reset_cache()
            try:
                with mock.patch.dict(os.environ, environment), _lean(dashboard, methods):
                    context = ray.init(
                        "local",
                        num_cpus=cpus,
                        include_dashboard=dashboard,
                        dashboard_host="127.0.0.1",
                        logging_level=logging.ERROR,
                        _temp_dir=home,
                    )
                    started = {key: value for key, value in os.environ.items() if key.startswith("RAY_AUTH")}
                if dashboard:
                    err.print(f"Ray's dashboard: http://{context.dashboard_url} (token: cat {token})")
                with mock.patch.dict(os.environ, started):
                    yield
            finally:
                ray.shutdown()
                AuthenticationTokenLoader.instance().reset_cache()
