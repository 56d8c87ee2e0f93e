"""The layout of `userdata`, which holds an episode's random values as offsets from the scene as written.

The build stage reserves a block for each randomized element, and the program keeps the block's address. The numbers
here count from that address. Bundles and recordings depend on them.
"""

AIR_TIME_SIZE = 1
COLOR_SIZE = 3

INSTANCE_OPTION = 0
"""The number of the candidate that an instance has drawn from its library, or `ABSENT`."""
INSTANCE_GEOM_SIZE = 1
INSTANCE_SIZE = 4
ABSENT = -1

LIGHT_POS = 0
LIGHT_DIRECTION = 3
LIGHT_COLOR = 6
LIGHT_SIZE = 9

SENSOR_POS = 0
SENSOR_QUAT = 3
"""The sum of the written quaternion and this offset is normalized."""
SENSOR_FX = 7
SENSOR_FY = 8
SENSOR_SIZE = 9
