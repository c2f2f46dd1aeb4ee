"""Builds a virtual environment with real rclpy on a machine without ROS.

Usage: make_env.py FOLDER REQUIREMENTS [a command that stands in for `pip install`]
"""

import importlib.util
import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# The message packages that have no wheel.
MESSAGES = ("vision_msgs", "nav2_msgs")
PYTHONS = ("3.10", "3.11", "3.12", "3.13")
# A sourced ROS, or another environment of wheels, must not leak into this one.
FOREIGN = ("PYTHONPATH", "LD_LIBRARY_PATH", "_ROS_WHEELS_BOOTSTRAP_COMPLETE")


def obstacle() -> str:
    """What keeps this machine from building the environment, or ''."""
    python = ".".join(platform.python_version_tuple()[:2])
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        return (
            "The ROS wheels exist for x86-64 Linux only. Install ROS 2 and build with colcon instead "
            '(see README.md). Training needs no ROS: pip install ".[train]"'
        )
    if python not in PYTHONS:
        return f"The ROS wheels need Python {PYTHONS[0]} to {PYTHONS[-1]}, not {python}. Try: make PYTHON=python3.12"
    if not (shutil.which("c++") and shutil.which("cc")):
        return "Building the ROS messages needs a C++ compiler. On Debian or Ubuntu: sudo apt install build-essential"
    if not (Path(sysconfig.get_path("include")) / "Python.h").exists():
        return "Building the ROS messages needs Python's headers. On Debian or Ubuntu: sudo apt install python3-dev"
    if importlib.util.find_spec("ensurepip") is None:
        return "Python cannot make virtual environments. On Debian or Ubuntu: sudo apt install python3-venv"
    return ""


def run(prefix: Path, *command: object) -> str:
    environment = {name: value for name, value in os.environ.items() if name not in FOREIGN}
    environment.update(
        PATH=f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}",
        VIRTUAL_ENV=str(prefix),
        AMENT_PREFIX_PATH=str(prefix),
        CMAKE_PREFIX_PATH=str(prefix),
    )
    words = [str(word) for word in command]
    done = subprocess.run(words, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{done.stdout}{done.stderr}\nSet-up failed at: {' '.join(words)}")
    return done.stdout.strip()


def build_messages(prefix: Path) -> None:
    python = prefix / "bin" / "python"
    numpy_include = run(prefix, python, "-c", "import numpy; print(numpy.get_include())")
    includes = f'"{sysconfig.get_path("include")};{numpy_include}"'
    # The wheels name their builder's include folders.
    for export in (prefix / "share").glob("*/cmake/*generator_pyExport.cmake"):
        export.write_text(re.sub(r'"/opt/python/[^"]*"', includes, export.read_text()))
    # Side by side, since ament takes one package per CMake project and configuring uses one core.
    with ThreadPoolExecutor() as pool:
        list(pool.map(partial(build_package, prefix), MESSAGES))


def build_package(prefix: Path, package: str) -> None:
    python = prefix / "bin" / "python"
    with tempfile.TemporaryDirectory() as build:
        options = (f"-DCMAKE_INSTALL_PREFIX={prefix}", f"-DPython3_EXECUTABLE={python}", "-DBUILD_TESTING=OFF")
        run(prefix, "cmake", "-S", ROOT / "tools" / "messages" / package, "-B", build, *options)
        run(prefix, "cmake", "--build", build, "--target", "install", "--parallel", os.cpu_count() or 1)


def main(folder: str, requirements: str, *installer: str) -> None:
    if problem := obstacle():
        sys.exit(problem)
    prefix = Path(folder).resolve()
    pip = (prefix / "bin" / "python", "-m", "pip", "install")
    print(f"Installing {requirements} into {folder}", flush=True)
    run(prefix, sys.executable, "-m", "venv", prefix)
    run(prefix, *(installer or pip), "--require-hashes", "--no-compile", "-r", requirements)
    print(f"Building {' and '.join(MESSAGES)}", flush=True)
    build_messages(prefix)
    run(prefix, *pip, "--no-deps", "--no-build-isolation", "--use-pep517", "-e", ROOT)
    run(prefix, prefix / "bin" / "python", "-c", "import rclpy, nav2_msgs.msg, vision_msgs.msg")


if __name__ == "__main__":
    main(*sys.argv[1:])
