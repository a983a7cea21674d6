"""Loading a library without what it takes along just because that is installed."""

import sys
from importlib import import_module

_UNUSED = {"sqlite_utils": ("numpy", "pandas"), "structlog": ("rich",)}


def load_lightly(*libraries: str) -> None:
    for library in libraries:
        hidden = [name for name in _UNUSED[library] if name not in sys.modules]
        sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
        import_module(library)
        for name in hidden:
            del sys.modules[name]
