"""The project as a newcomer gets it: installed outside the checkout, and used by the docs' own commands."""

import os
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from tests.helpers import ROOT, build_wheel, lean_environment

INSTALL_WHILE_RUNNING = """
import importlib, pathlib, platform, subprocess, sys
subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--no-index", "--no-deps", sys.argv[1]], check=True)
importlib.invalidate_caches()
assert not hasattr(platform, "__path__")
import fairsweep
from fairsweep.predict import load
import platform.predict, platform.sweep
assert fairsweep.sweep is platform.sweep and load is platform.predict.load
for name in fairsweep.__all__:
    stub = pathlib.Path(fairsweep.__file__).with_name(f"{name}.pyi")
    assert stub.read_bytes() == pathlib.Path(platform.__path__[0], f"{name}.py").read_bytes()
"""


def shell(script, folder, environment):
    path = f"{environment / 'bin'}{os.pathsep}{os.environ['PATH']}"
    variables = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"} | {"PATH": path}
    done = subprocess.run(
        ["bash", "-ec", script], cwd=folder, env=variables, capture_output=True, text=True, timeout=900
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-3000:]
    return done.stdout


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)


def test_the_tutorial_from_a_wheel(tmp_path):
    environment, work = lean_environment(tmp_path / "venv"), tmp_path / "work"
    shutil.copytree(ROOT / "examples", work / "examples")
    (work / "notebook.py").write_text(INSTALL_WHILE_RUNNING)
    shell(f"python notebook.py {build_wheel(tmp_path)}", work, environment)
    assert str(environment) in shell("python -c 'import platform.sweep as s; print(s.__file__)'", work, environment)
    output = shell("\n".join(blocks("tutorial.md", "sh")), work, environment)
    assert "'discharged_to' gives away the label" in output
    assert len(pd.read_csv(work / "scores.csv")) == 2000 and (work / "audit/report.html").exists()
    (work / "script.py").write_text("\n".join(blocks("tutorial.md", "python")))
    assert "test_auroc" in shell("python script.py", work, environment)


def test_the_docs_own_method_runs(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    output = shell("\n".join(blocks("methods.md", "sh")), tmp_path, type(ROOT)(sys.prefix))
    assert "mean_gap clearly cuts the gap between" in output and "ok     resumes exactly" in output


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_the_main_job_from_a_git_url(tmp_path):
    environment = lean_environment(tmp_path / "venv")
    shell(f"pip install -q --no-index --no-deps --no-build-isolation git+{ROOT.as_uri()}", tmp_path, environment)
    shell("python -m platform.sweep --space cicfm_pareto", tmp_path, environment)
    (run,) = (tmp_path / "runs").iterdir()
    front = pd.read_csv(run / "front.csv").query("method == 'cicfm'")
    assert len(front) >= 5
    assert (
        front["test_eo"].min() < front["test_eo"].max() / 2
        and front["test_auroc"].max() > front["test_auroc"].min() + 0.02
    )
