import re

import pytest

from docs.reference import reference
from tests.helpers import ROOT


def test_the_reference_is_what_the_code_gives():
    assert (ROOT / "docs/reference.md").read_text() == reference(), "run `make docs`"


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            shown = re.sub(r"\]\([^)]*\)", "]", target.read_text())  # a heading may be a link
            headings = re.findall(r"^#+ (.*)", shown, re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}
