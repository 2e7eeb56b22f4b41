"""The command line. Commands import their work when they run, so that ``--help`` is quick."""

import sys
from collections.abc import Sequence

from cyclopts import App, Parameter

from .. import __version__

COMMANDS = ("demo", "select", "screen")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. Bad input gets one message and exit status 1."""
    from importlib import import_module

    app = App(
        name="entrosieve",
        help="Maximum-entropy inference that finds its own constraints.",
        version=__version__,
        default_parameter=Parameter(negative=(), show_default=False),
        result_action="return_value",
    )
    for name in COMMANDS:
        app.command(getattr(import_module(f".{name}", __name__), name))
    try:
        return app(sys.argv[1:] if arguments is None else list(arguments)) or 0
    except BrokenPipeError:
        return 1
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except (ValueError, ImportError) as error:
        message = str(error)
    except MemoryError:
        message = "there is not enough memory for this input"
    print(f"entrosieve: {message}", file=sys.stderr)
    return 1
