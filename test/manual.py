"""Reads the Markdown pages: their blocks of code, and the commands in them."""

import re
import shlex

from support import ROOT

USER_PAGES = (
    "README.md",
    *(f"docs/{name}.md" for name in ("training", "report", "python", "recordings", "ros", "gait")),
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
