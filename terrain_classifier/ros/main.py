"""The executables. Heavy imports wait until Ctrl-C is handled and BLAS is held to one thread."""

import os
import re
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from ..errors import InputError

# On a command line or in YAML, in brackets or as a block, with any comments.
_ANGLES = re.compile(r"mounting_rpy[\"']?\s*:=?(?:[\s\[\],\d.+-]|#.*)*")
_WHOLE_NUMBER = re.compile(r"(?<![\w.])\d+(?![\w.])")


@contextmanager
def with_decimals(arguments: Sequence[str]) -> Iterator[list[str]]:
    """The command line with decimals in `mounting_rpy`. A parameter file that needs them is swapped for a copy."""
    with TemporaryDirectory() as folder:
        mended = list(arguments)
        for index, (option, value) in enumerate(zip(arguments, arguments[1:], strict=False), 1):
            if option in ("-p", "--param"):
                mended[index] = _decimals(value)
            elif option == "--params-file":
                mended[index] = _mended_file(value, Path(folder, f"{index}-{Path(value).name}"))
        yield mended


def _mended_file(path: str, copy: Path) -> str:
    # What is wrong with a file that cannot be read is for ROS to say.
    with suppress(OSError, UnicodeError):
        text = Path(path).read_text(encoding="utf-8")
        if (mended := _decimals(text)) != text:
            copy.write_text(mended, encoding="utf-8")
            return str(copy)
    return path


def _decimals(text: str) -> str:
    return _ANGLES.sub(lambda angles: _WHOLE_NUMBER.sub(r"\g<0>.0", angles[0]), text)


Running = Callable[[], bool]
# Every other signal would end the process unasked, as SIGHUP does when an ssh connection drops.
UNCATCHABLE = {signal.SIGKILL, signal.SIGSTOP}
HARMLESS = {signal.SIGCHLD, signal.SIGCONT, signal.SIGURG, signal.SIGWINCH}
SUSPENDING = {signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU}
CRASHES = {signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGTRAP, signal.SIGSYS}


def run(start: Callable[[Running], None], args: Sequence[str] | None = None) -> None:
    """Calls `start` inside a ROS context. Its argument turns false on Ctrl-C or any signal to end."""
    signals: list[int] = []
    endings = _endings()
    for number in endings:
        signal.signal(number, lambda received, _: signals.append(received))
    try:
        import rclpy
        from rclpy.signals import SignalHandlerOptions
    except ImportError as error:
        raise InputError(f"ROS 2 is not available ({error}): source it, or run `make env` and use .venv/bin") from error
    try:
        with with_decimals(sys.argv if args is None else args) as mended:
            rclpy.init(args=mended, signal_handler_options=SignalHandlerOptions.NO)
    except Exception as error:  # rcl's parse errors have no public base class.
        raise InputError(f"bad ROS arguments: {' '.join(str(error).split())}") from error
    try:
        start(lambda: not signals)
    finally:
        rclpy.try_shutdown()
        # Python restores the default handlers as it exits, and a second Ctrl-C would land there.
        for number in endings:
            signal.signal(number, signal.SIG_IGN)


def _endings() -> list[int]:
    others = signal.valid_signals() - UNCATCHABLE - HARMLESS - SUSPENDING - CRASHES
    # One that is ignored, as SIGHUP is under nohup, ends nothing.
    return [signal.SIGINT, signal.SIGTERM, *(each for each in others if signal.getsignal(each) == signal.SIG_DFL)]


def executable(module: str, function: str = "serve", *arguments: str) -> Callable[[], int]:
    def main() -> int:
        for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
            os.environ[variable] = "1"
        try:
            run(lambda running: getattr(import_module(f".{module}", __package__), function)(running, *arguments))
        except InputError as error:
            print(f"{module}: {error}", file=sys.stderr)
            return 1
        return 0

    return main


classifier_node = executable("classifier_node")
gait_adapter_node = executable("gait_adapter_node")
simulator_node = executable("simulator_node")
