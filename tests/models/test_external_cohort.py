"""`evaluate` on a folder or an archive in a named set's layout."""

import pytest

from platform import evaluate, pick
from tests.helpers import sweep_without_ray
from tests.models.test_models import LEAST_SQUARES


@pytest.mark.slow
def test_physionet_as_a_folder_and_as_one_sets_archive(real_data, tmp_path):
    folder = real_data("physionet2012")
    (tmp_path / "line.py").write_text(LEAST_SQUARES)
    space = {"data": {"name": "physionet2012"}, "methods": {"line": {"method": f"{tmp_path}/line.py:Line"}}}
    saved = pick.run(sweep_without_ray(space, tmp_path / "run").path, "sensitivity>=0.8", out=tmp_path / "model")
    own = evaluate.run(tmp_path / "model", folder, trust_code=True)
    assert own.metrics.loc["auroc", "value"] == pytest.approx(saved.metrics["test"]["auroc"][0], abs=1e-4)
    part = evaluate.run(tmp_path / "model", folder / "set-b.tar.gz", trust_code=True)
    assert "4,000 labelled records" in part.sentences[0] and "include training rows" in part.sentences[1]
    assert [str(verdict.constraint) for verdict in part.verdicts] == ["sensitivity>=0.8"]
