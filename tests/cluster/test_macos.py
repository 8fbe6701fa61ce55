"""What is done for macOS, tried here by pretending to be it."""

import ctypes
from unittest import mock

import pytest

from tests.helpers import ROOT
from trainables.base import lightgbm_api
from trainables.base.errors import Failure

load = lightgbm_api.load_library.__wrapped__  # without its memory


@pytest.mark.parametrize(("system", "most"), [("darwin", 1), ("linux", -1)])
def test_lightgbm_starts_no_threads_where_they_would_crash_beside_torchs(system, most):
    library, found = lightgbm_api.load_library(), ctypes.c_int()
    library.LGBM_SetMaxThreads(-1)
    with mock.patch.object(lightgbm_api, "sys", mock.Mock(platform=system)):
        load()
    library.LGBM_GetMaxThreads(ctypes.byref(found))
    load().LGBM_SetMaxThreads(1 if lightgbm_api.sys.platform == "darwin" else -1)
    assert found.value == most


def test_a_missing_libomp_is_named_with_its_remedy(monkeypatch):
    missing = OSError("dlopen(lib_lightgbm.dylib): Library not loaded: @rpath/libomp.dylib")
    monkeypatch.setattr(ctypes.cdll, "LoadLibrary", mock.Mock(side_effect=missing))
    monkeypatch.setattr(lightgbm_api, "sys", mock.Mock(platform="darwin"))
    with pytest.raises(Failure, match="brew install libomp"):
        load()


def test_lightgbm_is_never_imported_without_these_guards():
    for path in [*(ROOT / "trainables").rglob("*.py"), *(ROOT / "platform").rglob("*.py")]:
        text = path.read_text("utf-8")
        if " import lightgbm\n" in text or "from lightgbm import" in text:
            assert "load_library()" in text, path
