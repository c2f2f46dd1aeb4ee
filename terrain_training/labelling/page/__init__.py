"""The page on which a person names the stretches: one HTML file that needs no other."""

import json
from collections.abc import Mapping
from importlib.resources import files
from string import Template

# In the order in which they run.
SCRIPTS = ("draft", "names", "work", "edits", "drawing", "timeline", "path", "panels", "commands")


def render(content: Mapping[str, object]) -> str:
    def read(name: str) -> str:
        return (files(__package__) / name).read_text(encoding="utf-8")

    # No name can end the script element that it stands in.
    draft = json.dumps(content, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    script = "\n".join(read(f"{name}.js") for name in SCRIPTS)
    return Template(read("page.html")).substitute(style=read("page.css"), script=script, draft=draft)
