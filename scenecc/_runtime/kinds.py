"""Joins the tables of `_link` to the files that run each kind."""

import importlib
from collections.abc import Iterable
from typing import Any

from scenecc._link.kinds import KindTable


def implementations(package: str, kinds: Iterable[str], function: str) -> KindTable[Any]:
    """For each kind, `function` from the package's module of that name. A missing module is an error."""
    modules = {kind: importlib.import_module(f"scenecc._runtime.{package}.{kind}") for kind in kinds}
    return KindTable(package, {kind: getattr(module, function) for kind, module in modules.items()})
