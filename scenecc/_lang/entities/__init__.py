"""The kinds of entity. To add one, write its file and add its model to the union."""

from typing import Annotated

from scenecc._lang.entities.background import Background
from scenecc._lang.entities.floor import Floor
from scenecc._lang.entities.light import Light
from scenecc._lang.entities.markers import Goal, Hazard
from scenecc._lang.entities.object import Object
from scenecc._lang.entities.robot import Robot
from scenecc._lang.entities.table import Table
from scenecc._lang.entities.terrain import Terrain
from scenecc._lang.model import by_kind

EntityKinds = Floor | Table | Object | Background | Robot | Hazard | Goal | Light | Terrain
Entity = Annotated[EntityKinds, *by_kind(EntityKinds)]
