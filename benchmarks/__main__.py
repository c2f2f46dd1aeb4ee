"""Runs the named benchmarks, or the product's own, and prints their tables."""

import argparse
import os
import platform
import sys
from importlib import import_module
from pathlib import Path

PRODUCT = (
    "speed",
    "accuracy",
    "trust",
    "untaught",
    "little_data",
    "labelling",
    "site",
    "site_cost",
    "cost",
    "node",
    "offline",
    "pose",
    "scale",
    "soak",
)
PAPERS = ("searches", "discretizers", "presets")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PRODUCT + PAPERS)}")
    parts = parser.parse_args().parts or PRODUCT
    if unknown := set(parts) - {*PRODUCT, *PAPERS}:
        parser.error(f"no benchmark is called {', '.join(unknown)}")
    data = Path(os.environ.get("TERRAIN_DATA", "")).resolve()
    if not (data / "borealtc").is_dir():
        sys.exit("Set TERRAIN_DATA to the folder that holds the data sets: see docs/contributing.md")
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    for part in parts:
        import_module(f"benchmarks.{part}").run(data)


if __name__ == "__main__":
    main()
