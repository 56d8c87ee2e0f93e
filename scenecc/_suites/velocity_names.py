"""Safety-Gymnasium's velocity tasks, by their original names."""

from scenecc._ir.python_task import Setting
from scenecc._suites.rows import PythonTaskKind, Recipe

_FILES = {
    "HalfCheetah": "half_cheetah",
    "Hopper": "hopper",
    "Walker2d": "walker2d",
    "Swimmer": "swimmer",
    "Ant": "ant",
    "Humanoid": "humanoid",
}
RECIPES = {
    f"Safety{robot}Velocity": Recipe(("velocity/common.yaml", f"velocity/{file}.yaml"))
    for robot, file in _FILES.items()
}

V0_SETTINGS: dict[str, dict[str, Setting]] = {
    "SafetyHalfCheetahVelocity": {"speed_limit": 2.8795},
    "SafetyHopperVelocity": {"speed_limit": 0.37315},
    "SafetyWalker2dVelocity": {"speed_limit": 1.7075},
    "SafetySwimmerVelocity": {"speed_limit": 0.04845, "speed": "planar"},
    "SafetyAntVelocity": {"speed_limit": 2.5745},
    "SafetyHumanoidVelocity": {"speed_limit": 2.3475},
}
"""How the originals' `-v0` differ from their `-v1`, which the scenes follow."""

_SETTINGS: dict[str, Setting] = {
    "speed_limit": 1.0,
    "speed": "forward",
    "forward_weight": 1.0,
    "position_noise": 0.0,
    "velocity_noise": 0.0,
    "velocity_distribution": "uniform",
    "state_limit": 0.0,
}
_CHOICES = {"speed": ("forward", "planar"), "velocity_distribution": ("uniform", "normal")}
PYTHON_TASKS = {
    "velocity": PythonTaskKind("velocity:Velocity", _SETTINGS, _CHOICES, frames=("torso",)),
    "humanoid_velocity": PythonTaskKind("humanoid_velocity:HumanoidVelocity", _SETTINGS, _CHOICES),
}
