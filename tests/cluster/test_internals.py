"""Each private name of Ray's does what we use it for.

Some need a running Ray: `ray_scenarios.py` tries the handover of actors, `test_starts.py` SIGTERM,
`tests/sweep/test_on_ray.py` the census of callbacks, and `tests/sweep/test_trackers.py` the names of steps, the
snapshots and W&B.
"""

import re
from unittest import mock

import ray
from ray._private import node, services, worker
from ray._raylet import AuthenticationTokenLoader
from ray.tune.execution.class_cache import _ActorClassCache

from platform.execute.ray import internals
from tests.helpers import ROOT


def test_no_other_module_uses_a_private_name():
    private = re.compile(r"ray\._|ray\.[\w.]*\._|from ray\S* import _|tune\.execution|\b(controller|trial)\._[a-z]")
    sources = [path for folder in ("platform", "trainables", "cluster") for path in (ROOT / folder).rglob("*.py")]
    assert [path.name for path in sources if private.search(path.read_text("utf-8"))] == ["internals.py"]


def test_loopback_is_used_though_ray_was_imported_first(monkeypatch):
    monkeypatch.setattr("ray._private.ray_constants.ENABLE_RAY_CLUSTER", True)
    monkeypatch.setattr(services, "node_ip_address_from_perspective", lambda *_: "the network's")
    assert ray.util.get_node_ip_address() == "the network's"
    with internals.loopback_only():
        assert ray.util.get_node_ip_address() in ("127.0.0.1", "::1")


def test_the_working_folder_is_not_sent_under_uv(monkeypatch):
    monkeypatch.setattr("ray._private.ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV", True)
    with mock.patch.multiple(
        "ray._private.runtime_env.uv_runtime_env_hook",
        _get_uv_run_cmdline=lambda: ["uv", "run"],
        hook=lambda _: {"working_dir": "."},
    ):
        assert worker._maybe_modify_runtime_env(None, False) == {"working_dir": "."}
        with internals.no_copy_of_the_working_folder():
            assert worker._maybe_modify_runtime_env(None, False) is None


def test_a_private_token_neither_takes_nor_replaces_the_users(monkeypatch):
    def token_after_setting(value):
        monkeypatch.setenv("RAY_AUTH_TOKEN", value)
        return AuthenticationTokenLoader.instance().get_raw_token(ignore_auth_mode=True)

    with internals.separate_token():
        assert [token_after_setting(value) for value in ("users", "ignored")] == ["users", "users"]
        with internals.separate_token():
            assert token_after_setting("private") == "private"
        assert token_after_setting("users") == "users"


def test_no_daemon_is_waited_for_at_shutdown(monkeypatch):
    def graces():
        head = mock.create_autospec(node.Node, instance=True, all_processes={"raylet": []})
        head.kill_all_processes = lambda **options: node.Node.kill_all_processes(head, **options)
        monkeypatch.setattr(worker, "_global_node", head)
        ray.shutdown()
        return {call.kwargs["allow_graceful"] for call in head._kill_process_type.call_args_list}

    assert graces() == {True}
    with internals.daemons_killed_at_once():
        assert graces() == {False}


def test_actors_get_no_environment_of_their_own(monkeypatch):
    def variables():
        actor = _ActorClassCache().get(type("Actor", (), {}))
        return actor._default_options["runtime_env"].get("env_vars", {})

    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "testing")
    assert "AWS_SECRET_ACCESS_KEY" in variables()
    with internals.actors_in_warm_workers():
        assert not variables()
