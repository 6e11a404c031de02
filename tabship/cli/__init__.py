"""The command line. Only this package prints or picks an exit status."""

import atexit
import gc
import io
import logging
import signal
import sys
import traceback

from tabship.cli.app import app
from tabship.cli.terminal import CANNOT_RUN
from tabship.core.errors import InputError

_OBJECTS_BETWEEN_COLLECTIONS = 200_000
_LEFT_OUT = ("laya", "pyarrow", "torch", "transformers")


def main() -> None:
    # torch's import makes a million lasting objects. Scanning them then, and again at exit, takes over a second.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    # So that a terminated run clears away its partial output and its browser, as an interrupted one does.
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    # Playwright logs a traceback there when Ctrl+C has reached its driver first.
    logging.getLogger("asyncio").setLevel(logging.CRITICAL)
    # Results are JSON and reports say "Δp", which a locale's own encoding may not hold.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        app(prog_name="tabship")
    except InputError as error:
        sys.stderr.write(f"error: {error}\n")
        sys.exit(CANNOT_RUN)
    except OSError as error:
        sys.stderr.write(f"error: {error}. Check the path, its permissions and the free space.\n")
        sys.exit(CANNOT_RUN)
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and error.name in _LEFT_OUT:
            sys.stderr.write(
                f"error: this needs {error.name}, which the light install leaves out. Install it, or all of tabship.\n"
            )
            sys.exit(CANNOT_RUN)
        # Python's own status, 1, would read as a failed gate.
        traceback.print_exc()
        sys.stderr.write("error: tabship itself is at fault. Please report the lines above.\n")
        sys.exit(CANNOT_RUN)
