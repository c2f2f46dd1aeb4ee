"""Every relative link in the Markdown pages leads to a file, and to a heading that is there."""

import re
from urllib.parse import unquote, urlsplit

import pytest
from manual import prose
from support import ROOT

FOLDERS = [folder for folder in ROOT.iterdir() if folder.is_dir() and not folder.name.startswith(".")]
SOURCE_FOLDERS = [folder for folder in FOLDERS if folder.name not in ("build", "install", "log")]
PAGES = sorted([*ROOT.glob("*.md"), *(page for folder in SOURCE_FOLDERS for page in folder.rglob("*.md"))])


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.strip().lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    target = (page.parent / unquote(link.path)) if link.path else page
    return target.exists() and (not link.fragment or unquote(link.fragment) in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_relative_links_resolve(page):
    links = map(urlsplit, re.findall(r"\]\(([^)\s]+)", prose(page)))
    assert [link.geturl() for link in links if not link.scheme and not resolves(page, link)] == []
