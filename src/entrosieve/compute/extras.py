"""Dependencies that only some jobs need."""

from importlib import import_module
from types import ModuleType


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError:
        raise ImportError(
            f"this needs {module}: in entrosieve's folder, run pip install '.[{extra}]'"
        ) from None
