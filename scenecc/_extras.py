"""Optional dependencies."""

import importlib.util


def require(module: str, *, extra: str) -> None:
    """Raises ModuleNotFoundError, with the way to install `extra`, unless `module` can be imported."""
    if importlib.util.find_spec(module) is None:
        remedy = f'install scenecc with its `{extra}` extra: `pip install ".[{extra}]"` in its folder'
        raise ModuleNotFoundError(f"this needs `{module}`; {remedy}", name=module)
