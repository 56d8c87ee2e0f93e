import functools

import pytest

from . import staging


@pytest.fixture(params=["numba", "warp"])
def tracer(request):
    if request.param == "warp":
        pytest.importorskip("warp", reason="the cuda extra is not installed")
    return request.param


@pytest.fixture
def render(tracer):
    return functools.partial(staging.render, tracer=tracer)
