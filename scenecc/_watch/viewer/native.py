"""MuJoCo's own viewer, which needs a display."""

import os
import signal
import sys
import time
from collections.abc import Sequence

import mujoco
import numpy as np

from scenecc._link.compiled import Compiled
from scenecc._trace.materials import rgba_of
from scenecc._watch.recording import Arrays
from scenecc._watch.viewer import posing

_SHOWN_GROUP, _HIDDEN_GROUP = 2, 4


def why_no_window() -> str | None:
    """MuJoCo ends the whole process if it cannot open one, so this tries first."""
    if sys.platform != "linux":
        return None
    if not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        return "there is no display"
    import glfw

    glfw.ERROR_REPORTING = "raise"
    try:
        glfw.init()
        glfw.window_hint(glfw.VISIBLE, False)
        glfw.destroy_window(glfw.create_window(1, 1, "", None, None))
        glfw.default_window_hints()
    except glfw.GLFWError as error:
        return f"no OpenGL window can be opened ({error})"
    finally:
        glfw.ERROR_REPORTING = "warn"
    return None


def simulate(model: mujoco.MjModel) -> None:
    """Plain MuJoCo from the `initial` keyframe, until the window is closed."""
    from mujoco import viewer

    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, model.key("initial").id)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # the window's loop never returns to Python to hear Ctrl-C
    viewer.launch(model, data)


def play(compiled: Compiled, model: mujoco.MjModel, steps: Sequence[Arrays]) -> None:
    """Loops in real time, until the window is closed. It changes the looks of `model`."""
    from mujoco import viewer

    data, seconds_a_step = mujoco.MjData(model), compiled.program.substeps * model.opt.timestep
    with viewer.launch_passive(model, data) as window:
        start = time.monotonic()
        while window.is_running():
            with window.lock():
                if posing.pose(model, data, steps[int((time.monotonic() - start) / seconds_a_step) % len(steps)]):
                    mujoco.mj_comPos(model, data)
                    mujoco.mj_camlight(model, data)
                    dress(compiled, model, data)
            window.sync()
            time.sleep(1 / 60)


def dress(compiled: Compiled, model: mujoco.MjModel, data: mujoco.MjData) -> None:
    """Gives a copy of the scene's model the episode's background and colours."""
    for variation in compiled.program.variations:
        drawn = data.userdata[variation.address :]
        geoms = [compiled.index.geom_ids[name] for name in variation.targets if variation.kind in ("choice", "color")]
        for index, geom in enumerate(geoms):
            if variation.kind == "choice":
                model.geom_group[geom] = _SHOWN_GROUP if drawn[0] == variation.options[index] else _HIDDEN_GROUP
            else:
                model.geom_rgba[geom] = rgba_of(compiled.model, geom) + np.append(drawn[:3], 0)
