"""Long work is announced on a terminal, and nowhere else."""

import io
import sys
import threading

import jax
import jax.numpy as jnp
import pytest
from helpers import scene

from scenecc import _progress
from scenecc._cli.output import progress
from scenecc._runtime.programs.program import Programs
from scenecc._trace.kernels.compiler import kernel


class Terminal(io.StringIO):
    def isatty(self):
        return True


class NoWait(threading.Timer):
    """Makes all work long."""

    def start(self):
        self.function(*self.args)

    def join(self):
        pass


@pytest.fixture
def said(monkeypatch):
    """Runs a function, and returns the lines that it wrote to stderr."""
    monkeypatch.delenv("SCENECC_PROGRESS", raising=False)

    def run(function, *arguments, stream=Terminal, timer=NoWait):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stderr", stream())
            patch.setattr(threading, "Timer", timer)
            function(*arguments)
            return sys.stderr.getvalue().splitlines()

    return run


def wait():
    with _progress.announced("waiting"):
        pass


def test_only_long_work_on_a_terminal_is_announced(said, monkeypatch):
    assert said(wait) == ["scenecc: waiting..."]
    assert said(wait, stream=io.StringIO) == []
    threads = threading.active_count()
    monkeypatch.setattr(_progress, "_PATIENCE", 1000)
    assert said(wait, timer=threading.Timer) == []
    assert threading.active_count() <= threads
    monkeypatch.setenv("SCENECC_PROGRESS", "0")
    assert said(wait) == []


def test_a_command_s_spinner_lets_it_through(said):
    def command():
        with progress():
            wait()

    assert "scenecc: waiting..." in "".join(said(command))


def test_xla_is_announced_for_what_holds_a_program_of_scenecc_s(said):
    step = Programs(scene(entities={"ground": {"kind": "floor"}})._compiled, None).jit(lambda x: x + 1, "step")
    ones = jnp.ones(3)

    def train(x):
        return 2 * step(x)

    assert said(step, ones) == ["scenecc: tracing step...", "scenecc: compiling jit(step) with XLA..."]
    assert said(step, ones) == []
    assert said(jax.jit(train), ones) == ["scenecc: compiling jit(train) with XLA..."]
    assert said(jax.jit(lambda x: x - 7), ones) == []


def test_a_kernel_is_announced(said, monkeypatch, tmp_path):
    monkeypatch.setenv("SCENECC_CACHE_DIR", str(tmp_path))

    @kernel
    def double(x):
        return 2 * x

    assert said(double, 1) == ["scenecc: compiling the ray tracer's double with Numba..."]
    assert said(double, 2) == []
