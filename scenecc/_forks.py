"""Notices a process that was forked after JAX started. It lacks XLA's threads, and would wait on them for ever."""

import os
import sys

_jax_started_in: int | None = None


def watch() -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=_note_whether_jax_has_started)


def jax_runs_here() -> bool:
    """Whether JAX has started, and did so in this process."""
    bridge = sys.modules.get("jax._src.xla_bridge")
    return not _is_forked() and bridge is not None and bridge.backends_are_initialized()


def _note_whether_jax_has_started() -> None:
    global _jax_started_in
    if jax_runs_here():
        _jax_started_in = os.getpid()


def _is_forked() -> bool:
    return _jax_started_in is not None and _jax_started_in != os.getpid()


def refuse_if_forked() -> None:
    """Call it before anything that computes with JAX."""
    if _is_forked():
        raise RuntimeError(
            "this process was forked after JAX had started, so JAX would hang in it. Start processes with "
            '"spawn", as in AsyncVectorEnv(..., context="spawn") or multiprocessing.get_context("spawn"); or fork '
            "before the first reset or other use of JAX; or run one batch with scene.gym_vector_env(n), which is faster"
        )
