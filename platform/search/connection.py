"""A Ray to run on: the user's own, a cluster's, or a private one that listens on loopback and contacts nothing."""

import logging
import os
import secrets
import site
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

import ray
from ray._private import ray_constants
from ray._private.node import Node
from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

from platform.cli import err
from trainables.errors import BadInput

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
LONGEST_TEMP = 24  # characters, so that Ray's socket paths fit the system's limit


@contextmanager
def connected(address: str | None, cpus: int | None, dashboard: bool) -> Iterator[bool]:
    """Yields whether the Ray is someone else's, and so might grow."""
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
        with _private(cpus, dashboard):
            yield False


@contextmanager
def _private(cpus: int | None, dashboard: bool) -> Iterator[None]:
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
            "RAY_prestart_worker_first_driver": "0",  # Tune would not use those workers
            "RAY_enable_worker_prestart": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "off",
            "RAY_AUTH_TOKEN_PATH": str(token),
        }
        # One machine needs no autoscaler, and without a dashboard its server only gathers usage statistics.
        unused: dict[str, Any] = dict.fromkeys(
            ["start_monitor", *([] if dashboard else ["start_api_server"])], mock.DEFAULT
        )
        # Ray read that switch when it was imported, and it keeps the last token that it saw.
        with mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False):
            AuthenticationTokenLoader.instance().reset_cache()
            try:
                with mock.patch.dict(os.environ, environment), mock.patch.multiple(Node, **unused):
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
