"""Whether a scene reads what only the constraint solver gives: accelerations and forces."""

from scenecc._ir.program import Program
from scenecc._link.terms import conditions_of

_SOLVED_CHANNELS = {
    ("imu", "acceleration"),
    ("contact", "force"),
    ("force_torque", "force"),
    ("force_torque", "torque"),
    ("mjcf", "value"),
}


def reads_solver(program: Program) -> bool:
    """It spares a scene that does the quicker pass without the solver. No result depends on it."""
    kinds = {sensor.name: sensor.kind for sensor in program.sensors}
    if any((kinds[sensor], channel) in _SOLVED_CHANNELS for sensor, channel in program.observed_channels):
        return True
    if any(each.kind == "contact" and (each.above, each.below) != (None, None) for each in conditions_of(program)):
        return True
    return bool(program.task and program.task.fingers)
