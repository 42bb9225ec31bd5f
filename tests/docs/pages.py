"""Reads the project's Markdown: its fenced blocks, links and headings."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCED = re.compile(r"^ *```([^\n]*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


@dataclass
class Block:
    page: Path
    line: int
    language: str
    marks: dict[str, str]  # the NAME=VALUE words after the language
    text: str

    def __str__(self):
        return f"{self.page.relative_to(ROOT)}:{self.line}"

    @property
    def runs(self):
        excused = "tested-by" in self.marks or re.match(r"# Not run in CI: \w", self.text)
        return self.language in ("sh", "yaml", "python") and not excused

    @property
    def commands(self):
        return [line for line in self.text.replace("\\\n", "").splitlines() if line and not line.startswith("#")]


def blocks(*pages):
    for page in pages:
        text = page.read_text()
        for found in FENCED.finditer(text):
            language, *marks = found[1].split() or [""]
            line = text.count("\n", 0, found.start()) + 1
            yield Block(page, line, language, dict(mark.split("=") for mark in marks), found[2])


def prose(page):
    return FENCED.sub("", page.read_text())


def links(page):
    """Those that stay in the project."""
    return [link for link in re.findall(r"\]\(([^)]+)\)", prose(page)) if "://" not in link]


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    counts = Counter(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)
    return {f"{name}-{n}" if n else name for name, count in counts.items() for n in range(count)}
