# GUARD's hazards, which stay where they are.
scenecc: 1
entities:
  hazards:
    kind: hazard
    count: 8
    radius: 0.3
    place: {extent: [4, 4], keepout: 0.4, height: 0.02}
    cost: {kind: depth, target: robot}
