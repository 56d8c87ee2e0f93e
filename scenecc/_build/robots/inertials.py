"""Gives each of a robot's bodies an `<inertial>` that compiles to what the file alone gave it."""

import mujoco
import numpy as np

from scenecc import _rotations as rot


def write_inertials(spec: mujoco.MjSpec, model: mujoco.MjModel) -> None:
    for body in spec.bodies[1:]:
        compiled = model.body(body.name)
        body.mass = compiled.mass[0]
        body.inertia = compiled.inertia
        body.ipos = compiled.ipos
        body.iquat = compiled.iquat
        body.fullinertia = [np.nan, 0, 0, 0, 0, 0]  # MuJoCo's "unset"
        body.ialt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT
        body.explicitinertial = True
    if spec.frames:
        _undo_frames(spec, model)


def _undo_frames(spec: mujoco.MjSpec, model: mujoco.MjModel) -> None:
    """A frame around an `<inertial>`, or a scaled one above it, acts again on the values that were written out.

    MjSpec does not show which frame an inertial is in, so its effect, `x -> linear @ x + offset`, is measured.
    """
    framed = spec.compile()
    bodies = [
        body
        for body in spec.bodies[1:]
        if not np.allclose(_inertial(framed, body), _inertial(model, body), 1e-9, 1e-15)
    ]
    if not bodies:
        return
    ids = [framed.body(body.name).id for body in bodies]
    columns = []
    for step in np.eye(3):
        for body in bodies:
            body.ipos = model.body(body.name).ipos + step
        columns.append(spec.compile().body_ipos[ids] - framed.body_ipos[ids])
    for body, linear in zip(bodies, np.stack(columns, axis=-1), strict=True):
        wanted, got = model.body(body.name), framed.body(body.name)
        inverse = np.linalg.inv(linear)
        body.ipos = wanted.ipos + inverse @ (wanted.ipos - got.ipos)
        if wanted.mass[0]:
            mass_scale = got.mass[0] / wanted.mass[0]
            body.mass = wanted.mass[0] / mass_scale
            body.inertia, body.iquat = _transformed(wanted.inertia / mass_scale, wanted.iquat, inverse)


def _inertial(model: mujoco.MjModel, body: mujoco.MjsBody) -> np.ndarray:
    compiled = model.body(body.name)
    return np.concatenate([compiled.mass, compiled.inertia, compiled.ipos, compiled.iquat])


def _transformed(inertia: np.ndarray, quat: np.ndarray, linear: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The principal inertias (3,) and axes (4,) of a body after each point of it is mapped by `linear` (3, 3)."""
    moments = inertia.sum() / 2 - inertia  # of the mass along each principal axis
    axes = linear @ rot.rotate(quat, np.eye(3)).T
    lengths = np.linalg.norm(axes, axis=0)
    if np.allclose(axes.T @ axes, np.diag(lengths**2), atol=1e-9 * lengths.max() ** 2):
        # The axes keep their order, which sensors of the inertial frame read.
        moments, axes = moments * lengths**2, axes / lengths
    else:
        moments, axes = np.linalg.eigh(axes * moments @ axes.T)
        axes *= np.linalg.det(axes)
    quat = np.zeros(4)
    mujoco.mju_mat2Quat(quat, axes.ravel())
    return moments.sum() - moments, quat
