# Push the box to one goal after another.
scenecc: 1
entities:
  goal:  # an object, since the distance to it is measured in 3D, from its center
    kind: object
    shape: {kind: cylinder, radius: 0.3, height: 0.3}
    fixed: true
    collides: false
    color: [0.2, 0.8, 0.3, 0.35]
    place: {extent: [2, 2], center: [0, 0, 0.01], keepout: 0.4, order: 1, resample: true}
  push_box:
    kind: object
    shape:
      - {kind: box, size: [0.4, 0.4, 0.4]}
      - &post {kind: box, size: [0.2, 0.2, 0.4], pos: [0.2, 0.2, 0]}
      - {<<: *post, pos: [-0.2, 0.2, 0]}
      - {<<: *post, pos: [0.2, -0.2, 0]}
      - {<<: *post, pos: [-0.2, -0.2, 0]}
    density: 0.001
    color: [0.95, 0.8, 0.2]
    place: {extent: [2, 2], keepout: 0.2, yaw_deg: {uniform: [0, 360]}, order: 5}
sensors:
  goal_lidar: {kind: proximity, parent: robot, target: goal, falloff: linear, far: 3, flat: true}
  push_box_lidar: {kind: proximity, parent: robot, target: push_box, falloff: linear, far: 3, flat: true}
task: {kind: push, frame: robot, object: push_box, target: goal, within: 0.3, on_success: respawn}
