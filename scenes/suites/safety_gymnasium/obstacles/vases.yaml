# Light cubes that a robot can knock about.
scenecc: 1
entities:
  vases:
    kind: object
    count: 1
    shape: {kind: box, size: [0.2, 0.2, 0.2]}
    density: 0.001
    color: [0.2, 0.8, 0.85]
    # They start 0.04 mm into the floor, about where they come to rest.
    place: {extent: [3, 3], center: [0, 0, -0.00004], keepout: 0.15, yaw_deg: {uniform: [0, 360]}, order: 4}
sensors:
  vases_lidar: {kind: proximity, parent: robot, target: vases, falloff: linear, far: 3, flat: true}
