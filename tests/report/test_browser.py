"""The page and the dashboards, in a real browser."""

import base64
import io
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from platform import pick, report
from platform.reporting.build import build_report
from tests.helpers import journal, started, wait_for
from tests.report.made_up import Law, made_up_run

pytestmark = [
    pytest.mark.skipif(
        not (shutil.which("chromium") and shutil.which("chromedriver")), reason="needs chromium and chromedriver"
    ),
    pytest.mark.xdist_group("table_run"),
]
FLAGS = (
    "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"
)
AWKWARD = "R&D_50% <b>$x^$*"
# TensorBoard keeps its elements inside shadow roots.
EVERY_NODE = """
const below = node => [node, ...[...node.childNodes, ...(node.shadowRoot ? [node.shadowRoot] : [])]
  .filter(child => !/SCRIPT|STYLE/.test(child.nodeName)).flatMap(below)];
const nodes = below(document.body);
"""
ALL_TEXT = EVERY_NODE + "return nodes.filter(node => node.nodeType === 3).map(node => node.data).join(' ')"
COUNT_CLICKS = """
const plot = document.getElementById('plot');
plot.scrollIntoView({block: 'center'});
window.clicks = [];
for (const name of ['plotly_click', 'plotly_doubleclick']) plot.on(name, () => clicks.push(name));
"""
POINT = "return [...document.querySelectorAll('.point')].find(point => point.__data__.data === arguments[0])"
FRONTS = "return document.getElementById('plot').data.filter(trace => trace.showlegend)"


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    local = ["no-proxy-server", "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "window-size=1400,1600"]
    for flag in [*FLAGS.split(), *local, *(["no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else [])]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


class Page:
    """A report in the browser, used as a reader would."""

    def __init__(self, browser, folder):
        self.browser, self.folder, self.run = browser, folder, browser.execute_script
        browser.get_log("browser")
        browser.get("about:blank")
        browser.get((folder / "report.html").as_uri())
        self.wait()

    def wait(self):
        wait_for(lambda: self.all(".scatterlayer .point"), 30)

    def all(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def text(self, selector):
        return self.one(selector).get_attribute("textContent")

    def choose(self, **values):
        for name, value in values.items():
            Select(self.one(f"[name={name}]")).select_by_value(value)

    def value(self, name):
        return self.one(f"[name={name}]").get_attribute("value")

    def fronts(self):
        return {trace["name"]: trace for trace in self.run(FRONTS)}

    def command(self):
        return shlex.split(self.text("#command"))

    def bound(self, limit):
        self.one("[name=bound]").send_keys(Keys.CONTROL, "a", Keys.NULL, str(limit), Keys.ENTER)

    def ranges(self):
        return self.run(
            "const {xaxis, yaxis} = document.getElementById('plot').layout; return [xaxis.range, yaxis.range]"
        )

    def point(self, model):
        return self.run(POINT, model)

    def box(self, element):
        return self.run("return arguments[0].getBoundingClientRect().toJSON()", element)

    def touch(self, element, *moves):
        """Puts a finger on the element, moves it down by each of these distances, and lifts it."""
        box = self.box(element)
        places = [{"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2 + down} for down in (0, *moves)]
        for kind, at in [("Start", places[:1]), *(("Move", [place]) for place in places[1:]), ("End", [])]:
            self.browser.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": at})


@pytest.fixture(scope="module")
def moved(table_run, tmp_path_factory):
    """A run that was moved after its report was written."""
    first = shutil.copytree(table_run.path, tmp_path_factory.mktemp("first") / "run")
    report.run(first)
    return Path(shutil.move(first, tmp_path_factory.mktemp("second") / "Ann's run #2"))


@pytest.fixture
def page(browser, moved):
    yield Page(browser, moved)
    assert not browser.get_log("browser")


def test_it_opens_on_validation_and_every_view_shows_the_front_of_the_csv(page):
    front = pd.read_csv(page.folder / "front.csv").query("method == 'cicfm'")
    assert page.text("#answer").startswith("On test rows of a data frame")
    for split, x, y in [(None, "eo_ks", "auroc"), ("test", "eo_ks", "auroc"), ("test", "dp.unit", "brier")]:
        if split:
            page.choose(split=split, x=x, y=y)
        drawn = page.fronts()["cicfm"]
        assert drawn["x"] == pytest.approx(front[f"{split or 'val'}_{x}"].tolist(), rel=1e-4)
        assert drawn["y"] == pytest.approx(front[f"{split or 'val'}_{y}"].tolist(), rel=1e-4)
        assert ("Do not choose" in page.text("#split-note")) == bool(split)
    knee = front["knee"].tolist().index(True)
    assert drawn["y"][knee] + drawn["error_y"]["array"][knee] == pytest.approx(front["test_brier_hi"].iloc[knee], 1e-4)
    assert "DP gap (unit)" in page.text(".xtitle")
    page.choose(colour="eddi")
    drawn = page.fronts()["cicfm"]
    assert drawn["marker"]["color"] == pytest.approx(front["test_eddi"].tolist(), rel=1e-4)
    assert "Error distribution disparity index, EDDI: 0." in drawn["text"][0] and "Brier score: 0." in drawn["text"][0]
    assert page.run("return performance.getEntriesByType('resource').length") == 0


def test_a_model_is_chosen_by_mouse_or_keys_and_its_command_follows_the_run(page):
    front = pd.read_csv(page.folder / "front.csv").query("method == 'cicfm'").set_index("trial")
    for box in page.all("#legend input")[1:]:
        box.click()
    page.one("#plot").send_keys(Keys.ARROW_RIGHT * 9, Keys.ARROW_LEFT)
    second = front["val_eo_ks"].nlargest(2).index[1]
    assert page.command()[:6] == ["python", "-m", "platform.pick", str(page.folder), "--trial", second]
    ring = page.run("return document.getElementById('plot').data.at(-1)")
    assert (ring["name"], ring["x"]) == ("chosen", [pytest.approx(front.loc[second, "val_eo_ks"], 1e-4)])
    fairest = page.all(".scatterlayer .trace")[-2].find_elements(By.CSS_SELECTOR, ".point")[-1]
    ActionChains(page.browser).move_to_element(fairest).pause(0.3).click().perform()
    wait_for(lambda: page.text("#chosen-name").startswith(front.index[-1]), 5)
    clipboard = ["clipboardReadWrite", "clipboardSanitizedWrite"]
    page.browser.execute_cdp_cmd("Browser.grantPermissions", {"permissions": clipboard})
    page.one("#copy").click()
    wait_for(lambda: page.text("#copy") == "Copied", 5)
    assert page.run("return navigator.clipboard.readText()") == page.text("#command")


def test_a_bound_chooses_what_its_command_exports_and_each_export_has_its_own_folder(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    front = pd.read_csv(page.folder / "front.csv").query("method == 'cicfm'")
    trials = []
    for limit in (round(front["val_eo_ks"].min() + 0.02, 3), 0.9):
        page.bound(limit)
        options = dict(zip(page.command()[4::2], page.command()[5::2], strict=True))
        model = pick.run(page.command()[3], **{name.lstrip("-"): value for name, value in options.items()})
        assert float(options["--where"].removeprefix("eo_ks<=")) == limit or "next tighter" in page.text("#bound-note")
        assert page.text("#chosen-name").startswith(model.trial) and model.trial in page.text("#bound-note")
        trials.append(model.trial)
    assert len(set(trials)) == len(list(tmp_path.glob("models/*"))) == 2
    page.bound(0)
    assert "tightest" in page.text("#bound-note") and not page.one("#export").is_displayed()
    page.choose(chosen="0.0", split="test")
    assert page.value("bound") == page.text("#bound-note") == "" and "lam = " in page.text("#chosen-settings")
    first = front.iloc[0]
    assert page.command()[-1] == f"models/Ann_s_run_2-{first['trial']}"
    assert f"AUROC {first['test_auroc']:.3f}, EO-KS distance 0." in page.text("[name=chosen] option")


def test_a_zoom_outlasts_a_click_and_a_double_click_returns_to_the_view_on_show(page):
    page.choose(split="test", y="brier")
    whole, area = page.ranges(), page.one(".nsewdrag")
    page.run("arguments[0].scrollIntoView({block: 'center'})", area)
    left, top = (10 - area.size[side] // 2 for side in ("width", "height"))
    drag = ActionChains(page.browser, 20).move_to_element_with_offset(area, left, top).click_and_hold()
    drag.move_to_element_with_offset(area, -left - 9, -top - 9).release().pause(0.4).perform()
    zoomed, chosen = page.ranges(), page.value("chosen")
    assert zoomed != whole and "Double-click" in page.text("#zoom-note")
    ActionChains(page.browser, 20).move_to_element(page.point("1.0")).pause(0.2).click().pause(0.4).perform()
    assert page.value("chosen") != chosen and page.ranges() == zoomed
    page.choose(chosen=chosen)
    ActionChains(page.browser, 20).move_to_element_with_offset(area, left, top).double_click().perform()
    wait_for(lambda: page.ranges() == whole, 5)


def test_printed_from_a_wide_window_the_plot_covers_nothing(page):
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext")
    printed = base64.b64decode(page.browser.execute_cdp_cmd("Page.printToPDF", {"pageRanges": "1-2"})["data"])
    words = subprocess.run(["pdftotext", "-bbox", "-", "-"], input=printed, capture_output=True).stdout.decode()
    (sheet,) = [own for own in words.split("<page") if ">knees;<" in own]
    axis, caption = (re.findall(rf'yMin="(.*?)".*yMax="(.*?)">{word}<', sheet) for word in (r"better\)", "knees;"))
    assert max(float(bottom) for _, bottom in axis) <= float(caption[0][0])


def test_choices_outlast_another_metric_and_the_back_button(page):
    page.all("#legend input")[0].click()
    page.choose(x="dp", split="test")
    assert "cicfm" not in page.fronts()
    page.run("addEventListener('unload', () => {})")  # so that Back loads the page again, and does not just wake it
    page.browser.get("about:blank")
    page.browser.back()
    page.wait()
    assert (page.value("x"), page.value("split")) == ("dp", "test") and "DP gap(test" in page.text(".xtitle")
    assert "cicfm" not in page.fronts() and not page.all("#legend input")[0].is_selected()


def test_names_stay_text_and_every_model_has_its_groups(page):
    assert AWKWARD in page.text("#legend") and "diverged" in page.text("#problems")
    *models, _constant = [option.get_attribute("value") for option in page.all("[name=chosen] option")]
    assert "off the front" in page.text("[name=chosen]")
    for model in models:
        page.choose(chosen=model)
        assert "unit: <b>" in page.text("#chosen-groups")
    assert not page.all("body b")


def test_a_mailed_page_offers_every_table_and_figure(browser, moved, tmp_path):
    shutil.copy(moved / "report.html", tmp_path)
    page, saved = Page(browser, tmp_path), tmp_path / "saved"
    links = page.run("return [...document.querySelectorAll('a[download]')].map(a => [a.download, a.href])")
    offered = {name: base64.b64decode(address.partition(",")[2]) for name, address in links if name != "space.yaml"}
    assert offered == {path.name: path.read_bytes() for path in [*moved.glob("tables/*"), *moved.glob("figures/*")]}
    browser.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(saved)})
    page.one("[download='tradeoff_eo_ks.pdf']").click()
    page.one("#save-plot").click()
    wait_for(lambda: (saved / "tradeoff_eo_ks.pdf").exists() and list(saved.glob("*.svg")), 20)
    assert (saved / "tradeoff_eo_ks.pdf").read_bytes() == offered["tradeoff_eo_ks.pdf"]


def edge_is_shaded(element, column):
    return np.median(np.array(Image.open(io.BytesIO(element.screenshot_as_png)).convert("L"))[:, column]) < 220


def test_a_phone_shows_a_wide_plot_takes_a_tap_once_and_prints_every_column(page, tmp_path):
    phone = {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": True}
    page.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    try:
        wait_for(lambda: 280 < page.one(".nsewdrag").size["width"] < 390, 5)
        assert page.run("return document.documentElement.scrollWidth") == 390
        page.choose(y="balanced_accuracy", x="eddi")
        plot = page.box(page.one("#plot"))
        for title in map(page.box, page.all(".xtitle, .ytitle")):
            assert all(
                title[a] >= plot[a] - 1 and title[b] <= plot[b] + 1 for a, b in [("top", "bottom"), ("left", "right")]
            )
        page.browser.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": True})
        page.run(COUNT_CLICKS)
        page.touch(page.point("1.0"))
        ActionChains(page.browser).pause(0.5).perform()
        page.touch(page.point("0.0"), 30, 60)  # a swipe only scrolls
        assert page.run("return clicks") == ["plotly_click"]
        table = page.one("#methods .scroll")
        assert edge_is_shaded(table, -2) and not edge_is_shaded(table, 1)
        page.run("arguments[0].scrollLeft = 9999", table)
        assert edge_is_shaded(table, 1) and not edge_is_shaded(table, -2)
        printed = base64.b64decode(page.browser.execute_cdp_cmd("Page.printToPDF", {})["data"])
    finally:
        page.browser.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": False})
        page.browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext")
    text = subprocess.run(["pdftotext", "-raw", "-", "-"], input=printed, capture_output=True).stdout.decode()
    last_heads = page.run("return [...document.querySelectorAll('.table th:last-child')].map(th => th.textContent)")
    assert "Verdict" in last_heads
    assert [head for head in last_heads if "".join(head.split()) not in "".join(text.split())] == []


def test_a_study_has_a_menu_of_data_sets_and_marks_the_groups_that_lost(browser, tmp_path):
    methods = {"cicfm": [Law((0, 0), settings={"lam": 3})], "plain": [Law((1.2, 0))]}
    build_report([made_up_run(methods, rule="0.5", folds=2, rows=3000, names=("a", "b"))], tmp_path)
    page, pooled = Page(browser, tmp_path), pd.read_csv(tmp_path / "tables/front.csv").set_index(["Data", "Method"])
    page.choose(split="test")
    for name in "ab":
        page.choose(dataset=name)
        assert page.fronts()["cicfm"]["x"] == [pytest.approx(pooled.loc[(name, "cicfm"), "EO-KS distance"], 1e-4)]
        assert page.command()[4:6] == ["--trial", f"{name}0-cicfm-0"]
    # Without its shift, the model flags fewer men and more women.
    rows = {row.text.split()[1]: row.find_elements(By.TAG_NAME, "td") for row in page.all("#chosen-groups tbody tr")}
    assert [["worse" in cell.text for cell in rows[group][1:3]] for group in "mf"] == [[True, False], [False, True]]
    change = pd.read_csv(tmp_path / "tables/group_changes_b.csv").set_index("Group").loc["m"]
    shown = [float(number) for number in re.findall(r"[-+]0\.\d+", rows["m"][1].text.replace("−", "-"))]
    assert shown == change[["Sensitivity", "Sensitivity lo", "Sensitivity hi"]].tolist()
    assert "lam = 3. Trials: b0-cicfm-0, b1-cicfm-0" in page.text("#chosen-settings")
    page.bound(0.1)
    assert page.command()[4:10] == ["--where", "eo_ks<=0.1", "--dataset", "b", "--fold", "0"]
    assert "first fold's validation rows, pick takes b0-cicfm-0" in page.text("#bound-note")
    assert not browser.get_log("browser")


def test_the_dashboards(browser, table_run):
    told = journal(table_run, "cicfm")
    for name, trial in told.items():
        assert trial.duration.total_seconds() == pytest.approx(table_run.trials[name].seconds, abs=1e-5)
    with started("dashboard", table_run.path, "--tensorboard-port", 0, "--optuna-port", 0) as server:
        urls = []
        while len(urls) < 2:
            line = server.stdout.readline()
            assert line, "the dashboards did not start"
            urls += re.findall(r": (http://127\.0\.0\.1:\d+)", line)

        def shows(url, *words):
            def loaded():
                browser.get(url)
                try:
                    return wait_for(lambda: all(word in browser.execute_script(ALL_TEXT) for word in words), 10)
                except AssertionError:
                    return False

            return wait_for(loaded, 60)

        def find(selector):
            script = EVERY_NODE + "return nodes.filter(node => node.matches?.(arguments[0]))"
            return browser.execute_script(script, selector)

        assert shows(f"{urls[1]}/#timeseries", "cicfm-0007", "xi", "lam", "val_loss")
        assert shows(f"{urls[1]}/#hparams", "cicfm-0007", "ema_beta")
        next(tab for tab in find("paper-tab") if "PARALLEL" in tab.text.upper()).click()
        lines = wait_for(lambda: find("g.foreground path"), 20)
        assert len(lines) == sum(trial.status == "ok" and bool(trial.worker) for trial in table_run.trials.values())
        axes = {title.get_attribute("textContent") for title in find("text.axis-title")}
        assert {"val/auroc", "val/eo_ks", "method"} <= axes
        assert shows(f"{urls[0]}/dashboard/studies/0/trials", "Trial 7", "ema_beta")
