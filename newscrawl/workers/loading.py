"""Finds Python plug-ins by import path."""

import pkgutil
import sys
from pathlib import Path
from typing import Any

from newscrawl.errors import UsageError


def load_object(import_path: str) -> Any:
    """Import `package.module:name` or `package.module.name`, also from the working directory."""
    # Last, so that a stray file there can't stand in for an installed package.
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        return pkgutil.resolve_name(import_path)
    except (Exception, SystemExit) as error:
        raise UsageError(
            f"cannot load the plug-in {import_path!r}: {type(error).__name__}: {error}"
        ) from None
