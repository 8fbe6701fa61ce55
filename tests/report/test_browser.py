"""The page and the dashboards, in a real browser."""

import os
import re
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from platform import report
from tests.helpers import started, wait_for

pytestmark = [
    pytest.mark.skipif(
        not (shutil.which("chromium") and shutil.which("chromedriver")), reason="needs chromium and chromedriver"
    ),
    pytest.mark.xdist_group("table_run"),
]
FLAGS = (
    "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"
)
# TensorBoard keeps its text inside shadow roots.
ALL_TEXT = """
const read = node => [...node.childNodes, ...(node.shadowRoot ? [node.shadowRoot] : [])]
  .map(child => child.nodeType === 3 ? child.data : /SCRIPT|STYLE/.test(child.nodeName) ? "" : read(child)).join(" ");
return read(document.body);
"""


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    local = ["no-proxy-server", "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "window-size=1400,1400"]
    for flag in [*FLAGS.split(), *local, *(["no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else [])]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def test_the_page(browser, table_run, tmp_path):
    report.run(table_run.path, out=tmp_path)
    browser.get((tmp_path / "report.html").as_uri())
    assert re.match(
        r"On a data frame, .* takes EO gap from 0\.\d+ to 0\.\d+", browser.find_element(By.ID, "answer").text
    )
    points = wait_for(lambda: browser.find_elements(By.CSS_SELECTOR, ".scatterlayer .point"))
    assert len(points) >= 8
    assert "R&D_50% <b>$x^$*" in [label.text for label in browser.find_elements(By.CSS_SELECTOR, ".legendtext")]
    ActionChains(browser).move_to_element(max(points, key=lambda p: p.size["width"])).pause(0.5).click().perform()
    assert re.search(r"platform\.pick .* --trial \S+-\d{4}", browser.find_element(By.ID, "command").text)
    Select(browser.find_element(By.ID, "gap")).select_by_visible_text("DP gap")
    wait_for(lambda: "DP gap" in browser.find_element(By.CSS_SELECTOR, ".xtitle").text)
    assert "diverged" in browser.execute_script(ALL_TEXT)
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert not browser.get_log("browser")


def test_the_dashboards(browser, table_run):
    with started("dashboard", table_run.path, "--tensorboard-port", 0, "--optuna-port", 0) as server:
        urls = []
        while len(urls) < 2:
            line = server.stdout.readline()
            assert line, "the dashboards did not start"
            urls += re.findall(r"http://127\.0\.0\.1:\d+", line)

        def shows(url, *words):
            def loaded():
                browser.get(url)
                try:
                    return wait_for(lambda: all(word in browser.execute_script(ALL_TEXT) for word in words), 10)
                except AssertionError:
                    return False

            return wait_for(loaded, 60)

        assert shows(f"{urls[0]}/#timeseries", "cicfm-0007", "xi", "lam", "val_loss")
        assert shows(f"{urls[0]}/#hparams", "cicfm-0007", "ema_beta")
        assert shows(f"{urls[1]}/dashboard/studies/0/trials", "Trial 7", "ema_beta")
