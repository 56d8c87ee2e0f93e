"""Finds a program's commands, and the blocks of `userdata` that its sensors' signals and its terms take."""

from scenecc._ir.program import Program
from scenecc._ir.signals import CommandGenerator


def commands_of(program: Program) -> dict[str, CommandGenerator]:
    """By their sensors' names."""
    return {sensor.name: sensor.probe for sensor in program.sensors if isinstance(sensor.probe, CommandGenerator)}


def signal_blocks(program: Program) -> dict[int, str]:
    """What each block holds, by its address. They are the last in `userdata`."""
    blocks = {program.action_address: "last action"}
    blocks |= {command.address: f"command {name}" for name, command in commands_of(program).items()}
    for number, group in enumerate(program.actions):
        blocks[group.queue_address] = f"{group.delay} queued actions of group {number}"
        blocks[group.goal_address] = f"goal of group {number}"
        if group.random_delay:
            blocks[group.random_delay.address] = f"delay of group {number}"
    for sensor in program.sensors:
        blocks |= {noise.address: f"noise {sensor.name}.{noise.channel}" for noise in sensor.noise_terms}
        if sensor.random_delay:
            blocks[sensor.random_delay.address] = f"delay {sensor.name}"
    blocks |= {reward.address: f"swings {reward.name}" for reward in program.rewards}
    blocks |= {push.address: f"push {push.name}" for push in program.pushes}
    return {address: content for address, content in blocks.items() if address is not None}
