"""What the event paper published: a normal run, 1,500 attacks, and how each begins."""

import csv
import re
import zipfile
from pathlib import Path
from xml.etree import ElementTree

EVENTS = "abcdeg"
_BY_CODE = dict(zip("123456", EVENTS, strict=True))
# From the paper's section 4.3: the last event of each is the first tampered one.
TAMPERED = (
    *("b", "ge", "gad", "gdd", "ggc", "gaba", "gabd", "gabba", "gabce", "gabbce", "gabcad"),
    *("gabbcad", "gabcdgc", "gabcdedgc", "gabbcdedgc"),
)


def published_run(folder: Path) -> str:
    """Each row is an index, a window of 8 events, and the same window shifted by one."""
    rows = list(csv.reader((folder / "PDES dataset.csv").read_text().splitlines()))
    return "".join(_BY_CODE[code] for code in [*rows[0][1:9], *(row[-1] for row in rows)])


def published_attacks(folder: Path) -> list[str]:
    with zipfile.ZipFile(folder / "attacked dataset.docx") as document:
        paragraphs = ElementTree.fromstring(document.read("word/document.xml")).iterfind(".//{*}p")
    lines = (re.findall("[1-6]", "".join(paragraph.itertext())) for paragraph in paragraphs)
    return ["".join(map(_BY_CODE.__getitem__, codes)) for codes in lines if codes]
