"""The `terrain` command. Each subcommand is a module here, imported only when it runs."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from terrain_classifier.errors import InputError

from ..messages import printable

# More than the temporary arrays of one block of a table, and less than the 32 MiB up to which glibc adapts.
_REUSED_BYTES = 16_000_000


def main(argv: Sequence[str] | None = None) -> int:
    # Our matrices are small, so further BLAS threads only spin. This must be said before NumPy loads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Python would otherwise search all of pandas for garbage as it exits.
    atexit.register(gc.freeze)
    # An hour's estimates hold no cycles, so frequent searches for them only cost time.
    gc.set_threshold(50_000)
    # Once glibc has freed this much at once, it reuses memory. Paging it in afresh took a quarter of a table's reading.
    bytes(_REUSED_BYTES)
    from .options import build_parser

    arguments = build_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A label may be in a script that the terminal lacks.
    # SIGTERM unwinds like Ctrl-C, so that workers stop and no partial file stays.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        import_module(f".{arguments.command}", __package__).run(arguments)
        sys.stdout.flush()
    except InputError as error:
        return _fail(str(error))
    except ModuleNotFoundError as error:
        library = str(error.name).partition(".")[0]
        return _fail(f'this needs {library}: run pip install ".[train]" in a clone of terrain_classifier')
    except BrokenPipeError:
        # As after `| head`. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        return _fail(f"{error.filename or 'the system'}: {error.strerror or error}")
    except KeyboardInterrupt:
        return _fail("interrupted", 130)
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 0


def _fail(message: str, status: int = 1) -> int:
    print(printable(f"terrain: {message}"), file=sys.stderr)
    return status
