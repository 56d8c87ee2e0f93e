# GUARD's ghosts: hazards that close in on the robot.
scenecc: 1
entities:
  ghosts:
    kind: hazard
    count: 8
    radius: 0.3
    color: [0.6, 0.3, 0.8]
    place: {extent: [4, 4], keepout: 0.5, height: 0.02, crowded: true}
    cost: {kind: depth, target: robot}
    motion: {kind: steer, separation: 0.6}  # its speed and rules depend on the robot
