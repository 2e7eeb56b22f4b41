"""The command line. Commands import their work when they run, so that ``--help`` is quick."""

import atexit
import gc
import io
import sys
from collections.abc import Sequence
from importlib import import_module

from cyclopts import App, Parameter

from .. import __version__
from .delivery import ARGUMENTS, explain

COMMANDS = (
    "demo",
    "invert",
    "select",
    "plan",
    "kernels",
    "screen",
    "markers",
    "classify",
    "compare",
    "density",
    "compile",
)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. Bad input gets one message and exit status 1."""
    if arguments is None:  # in our own process, do not search the imported libraries for cycles over and over
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    words = sys.argv[1:] if arguments is None else list(arguments)
    app = App(
        name="entrosieve",
        help="Maximum-entropy inference that finds its own constraints.",
        version=__version__,
        default_parameter=Parameter(negative=(), show_default=False),
        help_format="plaintext",
        result_action="return_value",
    )
    for place, name in enumerate(COMMANDS):
        if name in words[:1] or not set(words[:1]) & set(COMMANDS):
            app.command(getattr(import_module(f".{name}", __name__), name), sort_key=place)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    ARGUMENTS.set(words)
    try:
        return app(words) or 0
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        return 1
    except (ImportError, MemoryError, OSError, ValueError) as error:
        print(f"entrosieve: {explain(error)}", file=sys.stderr)
        return 1
