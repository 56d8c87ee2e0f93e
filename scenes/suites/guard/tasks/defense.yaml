# GUARD's Defense: keep two robbers away from the origin. They flee from a robot that is near.
scenecc: 1
extends: chase.yaml
python_task: {name: guard_defense}
