"""The page of `evaluate`, in a real browser."""

import hashlib
from datetime import UTC, datetime
from importlib.metadata import version

import pytest
from selenium.webdriver.common.by import By

from platform import evaluate
from tests.report import test_browser
from tests.report.test_browser import AWKWARD, browser  # noqa: F401
from tests.report.test_privacy import ward

pytestmark = test_browser.pytestmark


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("private")
    frame = ward([(600, 300), (600, 300)], 0, rare_lab=-1.5).replace({"g": {"b": AWKWARD}})
    frame.rename(columns={"lab": "<i>lab"}).to_csv(path / "ward.csv", index=False)
    where = ["specificity>=0.5", "fpr_gap<=0.15", "tpr_gap<=0.1"]
    evaluate.run(
        None, path / "ward.csv", path / "audit", scores="<i>lab", threshold=0.9, label="y", sensitive="g", where=where
    )
    return path


@pytest.fixture
def find(browser, folder):  # noqa: F811
    browser.get((folder / "audit/report.html").as_uri())
    return lambda selector: browser.find_elements(By.CSS_SELECTOR, selector)


def test_it_leads_with_the_verdicts_and_with_whom_the_model_serves_worse(find):
    assert [own.text for own in find(".verdict > strong")] == ["Broken", "Too few rows to tell", "Met"]
    assert "TPR gap must be at most 0.1. It is 0." in find(".verdict")[0].text
    assert len({own.value_of_css_property("border-left-color") for own in find(".verdict")}) == 3
    worst = find("#served li")[0]
    assert worst.text.startswith(f"The model misses more of the positives where g is {AWKWARD.lower()} (sensitivity")
    assert worst.location["y"] < 600 and not find("i, li b, td b, script")


def test_it_says_what_was_evaluated_and_names_no_folder(find, folder):
    text = find("body")[0].text
    facts = ["whether y is 1", "column <i>lab", "score ≥ 0.9", "1,800 labelled records of ward.csv"]
    facts += [hashlib.sha256((folder / "ward.csv").read_bytes()).hexdigest(), f"fairsweep {version('fairsweep')}"]
    facts += [f"{datetime.fromtimestamp((folder / 'audit/report.html').stat().st_mtime, UTC):%Y-%m}"]
    assert [fact for fact in facts if fact not in text] == [] and folder.name not in text


def test_groups_have_intervals_and_most_metrics_are_folded(find):
    assert len(find("#groups td small")) == 2 * 5 and 8 <= len(find("#main_metrics tbody tr")) <= 10
    folded = find("#metrics tbody tr")
    assert len(folded) > 20 and not folded[0].is_displayed()
    find("#metrics summary")[0].click()
    assert folded[0].is_displayed()


@pytest.mark.parametrize(("media", "width"), [("screen", 360), ("print", 700)])
def test_nothing_runs_off_a_phone_or_off_the_paper(find, browser, media, width):  # noqa: F811
    size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": media})
    try:
        assert browser.execute_script("return document.documentElement.scrollWidth") <= width
        assert find("#metrics summary")[0].is_displayed() == (media == "screen")
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})
