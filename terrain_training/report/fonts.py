"""Finds installed fonts for the users' names. Matplotlib's own lacks many scripts, and would draw empty boxes."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from matplotlib import font_manager


class Lettering(NamedTuple):
    families: list[str]
    """To try in this order, for each character."""
    missing: set[str]
    """The characters that none of them has."""

    def can_draw(self, text: str) -> bool:
        return self.missing.isdisjoint(text)


def lettering_for(texts: Iterable[str]) -> Lettering:
    usual = font_manager.findfont(font_manager.FontProperties())
    families, missing = [font_manager.get_font(usual).family_name], set("".join(texts)) - _characters(usual)
    for path in _installed() if missing else []:
        if found := missing & _characters(path):
            font_manager.fontManager.addfont(path)  # It may be newer than Matplotlib's list.
            families.append(font_manager.get_font(path).family_name)
            if not (missing := missing - found):
                break
    return Lettering(families, missing)


@cache
def _installed() -> list[str]:
    return sorted(font_manager.findSystemFonts())


def _characters(path: str) -> set[str]:
    with suppress(OSError, RuntimeError):  # FreeType cannot open every font.
        if (font := font_manager.get_font(path)).scalable:
            return set(map(chr, font.get_charmap()))
    return set()
