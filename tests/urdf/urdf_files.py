"""Writes small URDF files."""

import mujoco
import pytest

from scenecc._build.urdf import read_urdf
from scenecc._faults import FaultError

BOX = '<box size="0.1 0.1 0.1"/>'
LIMIT = '<limit lower="-2" upper="2" effort="200" velocity="1"/>'


def inertial(mass=1, moments=(0.01, 0.01, 0.01), origin="", products='ixy="0" ixz="0" iyz="0"'):
    tensor = '<inertia ixx="{}" iyy="{}" izz="{}" '.format(*moments) + products + "/>"
    return f'<inertial>{origin}<mass value="{mass}"/>{tensor}</inertial>'


def shape(tag, geometry=BOX, more=""):
    return f"<{tag}><geometry>{geometry}</geometry>{more}</{tag}>"


def link(name, *parts):
    return f'<link name="{name}">{"".join(parts)}</link>\n'


def joint(name, kind, parent, child, more=LIMIT, *, xyz="0.3 0 0", rpy="0 0 0", axis="0 1 0"):
    return f"""<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>\
<origin xyz="{xyz}" rpy="{rpy}"/><axis xyz="{axis}"/>{more}</joint>\n"""


def read(path, body=None, *, packages=None, free_base=False, gains=None):
    if body is not None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f'<robot name="test">\n{body}</robot>')
    return read_urdf(path, packages=packages or {}, free_base=free_base, position_actuators=gains)


def refusal(path, body=None, **options):
    with pytest.raises(FaultError) as caught:
        read(path, body, **options)
    return caught.value.problem


def simulate(robot):
    """Compiles the robot from its XML, as a scene does."""
    robot.spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    robot.spec.compile()
    model = mujoco.MjModel.from_xml_string(robot.spec.to_xml(), dict(robot.spec.assets))
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    return model, data
