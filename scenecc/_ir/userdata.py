"""The layout of `userdata`, which holds an episode's random values as offsets from the scene as written.

The build stage reserves a block for each randomized element, and the program keeps the block's address. The numbers
here count from that address. Bundles and recordings depend on them.
"""

AIR_TIME_SIZE = 1
COLOR_SIZE = 3

COMMAND_STEPS_LEFT = 0
"""Until the command is drawn again, or `HELD`. While it is 0, the command is as written."""
COMMAND_VALUE = 1
"""The value itself, and no offset."""
HELD = -1

CURRICULUM_TILE = 0
"""The number of the episode's tile, which tells its level."""
CURRICULUM_START = 1
"""The x and y at which the curriculum's target started."""
CURRICULUM_SIZE = 3

GOAL_QUAT = 3
"""An arm's goal is a position and then a quaternion, and no offset."""
GOAL_SIZE = 7

INSTANCE_OPTION = 0
"""The number of the candidate that an instance has drawn from its library, or `ABSENT`."""
INSTANCE_GEOM_SIZE = 1
INSTANCE_SIZE = 4
ABSENT = -1

LIGHT_POS = 0
LIGHT_DIRECTION = 3
LIGHT_COLOR = 6
LIGHT_SIZE = 9

NOISE_STD = 0
NOISE_HALF_WIDTH = 1
NOISE_BIAS = 2
"""One number for each component."""

PUSH_WAIT = 0
"""The steps before the next push; negative if there is none."""
PUSH_STEPS_LEFT = 1
"""For which the wrench acts, counting the last one taken."""
PUSH_WRENCH = 2
PUSH_SIZE = 8

SWING_AIR_TIME = 0
SWING_PEAK = 1
SWING_SIZE = 2

SENSOR_POS = 0
SENSOR_QUAT = 3
"""The sum of the written quaternion and this offset is normalized."""
SENSOR_FX = 7
SENSOR_FY = 8
SENSOR_SIZE = 9
SENSOR_CX = 9
SENSOR_CY = 10
SENSOR_SIZE_WITH_CENTER = 11
"""Only the block of a camera with random `intrinsics` goes on to the principal point."""
