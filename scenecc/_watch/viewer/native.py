"""MuJoCo's own viewer, which needs a display."""

import os
import signal
import sys
import time
from collections.abc import Sequence

import mujoco

from scenecc._link.compiled import Compiled
from scenecc._link.elements import initial_mj_data
from scenecc._runtime.sensors import raycast
from scenecc._trace.materials import drawn_texture, episode_rgba, episode_size, is_chosen
from scenecc._trace.spec import RenderScene
from scenecc._watch.recording import Arrays, step_seconds
from scenecc._watch.viewer import posing

_SHOWN_GROUP = 2
_HIDDEN_GROUP = 4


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

    data = initial_mj_data(model)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # the window's loop never returns to Python to hear Ctrl-C
    viewer.launch(model, data)


def play(compiled: Compiled, model: mujoco.MjModel, steps: Sequence[Arrays]) -> None:
    """Loops in real time, until the window is closed. It changes the colors, sizes and geom groups of `model`."""
    from mujoco import viewer

    data = mujoco.MjData(model)
    render_scene = raycast.render_scene(compiled)
    with viewer.launch_passive(model, data) as window:
        start = time.monotonic()
        while window.is_running():
            step = int((time.monotonic() - start) / step_seconds(compiled)) % len(steps)
            with window.lock():
                if posing.set_state(model, data, steps[step]):
                    mujoco.mj_comPos(model, data)
                    mujoco.mj_camlight(model, data)
                    apply_randomization(render_scene, model, data)
            window.sync()
            time.sleep(1 / 60)


def apply_randomization(render_scene: RenderScene, model: mujoco.MjModel, data: mujoco.MjData) -> None:
    """Gives a copy of the scene's model the episode's background, shapes, colors and textures."""
    for geom in render_scene.geom_choice:
        model.geom_group[geom] = _SHOWN_GROUP if is_chosen(render_scene, geom, data.userdata) else _HIDDEN_GROUP
    for geom in render_scene.size_addresses:
        model.geom_size[geom] = episode_size(render_scene, geom, data.userdata)
    for geom in render_scene.color_addresses:
        model.geom_rgba[geom] = episode_rgba(render_scene, geom, data.userdata)
    for geom in render_scene.texture_choices:
        model.geom_matid[geom] = render_scene.model.geom_matid[geom] + drawn_texture(render_scene, geom, data.userdata)
