"""What the user reads on standard error while a command works: remarks and progress."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Names in a sentence, and rows of a table on the screen.
MOST_LISTED = 8
# Seconds. A step within another shows no bar if it ends sooner.
BAR_DELAY = 0.5
_BAR = "{desc} {percentage:3.0f}%|{bar}| {remaining} left"
_quiet = ContextVar("quiet", default=False)
# With those that turn the direction of writing.
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


@contextmanager
def quiet(wanted: bool) -> Iterator[None]:
    """Silences this thread's remarks and progress. Other threads, and the caller's own output, are not touched."""
    token = _quiet.set(wanted)
    try:
        yield
    finally:
        _quiet.reset(token)


def printable(text: str) -> str:
    """With control characters written out, since one in a name would command the terminal. Lines stay lines."""
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def say(message: str) -> None:
    if _quiet.get():
        return
    message = printable(message)
    if sys.stderr.isatty() and (bars := sys.modules.get("tqdm")):
        bars.tqdm.write(message, file=sys.stderr)  # Above the bars, not through them.
    else:
        print(message, file=sys.stderr)


def say_all(lines: Iterable[object], prefix: str = "") -> None:
    """Says lines of the form 'subject: remark', with one line for many that are alike."""
    for line in condensed(lines):
        say(prefix + line)


def condensed(lines: Iterable[object]) -> list[str]:
    """Lines of the form 'subject: remark'. Many whose remarks differ only in numbers and names become one."""
    kinds: dict[str, list[str]] = {}
    for line in dict.fromkeys(map(str, lines)):
        remark = line.partition(": ")[2] or line
        kinds.setdefault(re.sub(r"'[^']*'|\S*[\d/]\S*", "", remark), []).append(line)
    for alike in kinds.values():
        if unnamed := alike[2:]:
            alike[:] = [f"{alike[0]} (likewise {alike[1].partition(': ')[0]} and {len(unnamed)} more)"]
    return [line for alike in kinds.values() for line in alike]


def listed(names: Iterable[str], most: int = MOST_LISTED) -> str:
    """The first few."""
    shown = list(names)
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


@contextmanager
def progress(description: str, total: float) -> Iterator[Callable[[float], object]]:
    """On a terminal, a bar with the time left. Gives the function that advances it by a part of `total`."""
    if _quiet.get() or not sys.stderr.isatty():
        yield lambda amount: None
        return
    from tqdm import tqdm  # Slow to load, for a short command in a script.

    with tqdm(desc=printable(description), total=total, delay=BAR_DELAY, leave=False, bar_format=_BAR) as bar:
        if bar.pos == 0:
            bar.delay = 0  # The outermost shows at once, since its first step may itself be long.
            bar.refresh()
        yield lambda amount: bar.update(min(amount, total - bar.n))
