"""Events: changes to a world that come from neither its actions nor its physics."""

from scenecc._runtime.events.commands import DrawCommands
from scenecc._runtime.events.curriculum import TerrainCurriculum
from scenecc._runtime.events.event import Event
from scenecc._runtime.events.joints import RandomizeJoints
from scenecc._runtime.events.libraries import DrawFromLibraries
from scenecc._runtime.events.lights import RandomizeLights
from scenecc._runtime.events.noise import RandomizeNoise
from scenecc._runtime.events.properties import RandomizeProperties
from scenecc._runtime.events.pushes import ApplyPushes
from scenecc._runtime.events.quantities import RandomizeQuantities
from scenecc._runtime.events.sensors import RandomizeSensors

EVENTS: list[type[Event]] = [
    DrawFromLibraries,
    RandomizeQuantities,
    RandomizeProperties,
    RandomizeLights,
    RandomizeSensors,
    RandomizeJoints,
    RandomizeNoise,
    DrawCommands,
    TerrainCurriculum,
    ApplyPushes,
]
"""In the order in which they run. Each does nothing in a scene that does not use it."""
