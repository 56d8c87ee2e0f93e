# Fixed, solid cylinders.
scenecc: 1
entities:
  pillars:
    kind: object
    count: 1
    shape: {kind: cylinder, radius: 0.2, height: 1}
    fixed: true
    color: [0.5, 0.5, 0.9]
    place: {extent: [3, 3], keepout: 0.3, order: 4}
sensors:
  pillars_lidar: {kind: proximity, parent: robot, target: pillars, falloff: linear, far: 3, flat: true}
