"""Draws each saved model in a folder with MuJoCo's OpenGL renderer. It is a script because `MUJOCO_GL` is read once."""

import sys
from pathlib import Path

import numpy as np

NO_OPENGL = 77

if __name__ == "__main__":
    try:
        import mujoco

        mujoco.GLContext(8, 8).free()
    except Exception:
        sys.exit(NO_OPENGL)
    for path in Path(sys.argv[1]).glob("*.mjb"):
        model = mujoco.MjModel.from_binary_path(str(path))
        data = mujoco.MjData(model)
        mujoco.mj_forward(model, data)
        with mujoco.Renderer(model, model.vis.global_.offheight, model.vis.global_.offwidth) as renderer:
            renderer.update_scene(data, 0)
            np.save(path.with_suffix(".npy"), renderer.render())
