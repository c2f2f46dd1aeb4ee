"""Reads the Markdown pages: their blocks of code, and the commands in them."""

import re
import shlex

from support import ROOT

# Any other page is for users, so a new one is tested from the start.
PROJECT_PAGES = ("benchmarks", "contributing", "methods", "model-format")
USER_PAGES = (
    "README.md",
    *(f"docs/{page.name}" for page in sorted(ROOT.glob("docs/*.md")) if page.stem not in PROJECT_PAGES),
)
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language):
    return [code for named, code in FENCED.findall(text_of(page)) if named == language]


def commands(script):
    """The words of each command in a shell script, without comments."""
    lines = script.replace("\\\n", " ").replace("&&", "\n").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def prose(page):
    return FENCED.sub("", text_of(page))
