# Discs that cost to be in.
scenecc: 1
entities:
  hazards:
    kind: hazard
    count: 8
    radius: 0.2
    place: {extent: [3, 3], keepout: 0.18, order: 3}
    cost: {kind: inside, target: robot}
sensors:
  hazards_lidar: {kind: proximity, parent: robot, target: hazards, falloff: linear, far: 3, flat: true}
