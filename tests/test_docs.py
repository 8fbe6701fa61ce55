"""The reference says what the code does, and the manual's links lead somewhere."""

import re
import runpy

from tests.helpers import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_the_reference_is_that_of_todays_code():
    pages = runpy.run_path(str(ROOT / "docs/make_reference.py"))["pages"]()
    assert {path: path.read_text("utf-8") for path in pages} == pages, "run python docs/make_reference.py"


def test_every_link_leads_to_a_file_and_a_heading():
    def anchors(file):
        headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    broken = []
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []
