# Reach one goal after another.
scenecc: 1
entities:
  goal:
    kind: goal
    radius: 0.3
    height: 0.3
    color: [0.2, 0.8, 0.3, 0.35]
    place: {extent: [2, 2], keepout: 0.305, order: 1, resample: true}
sensors:
  goal_lidar: {kind: proximity, parent: robot, target: goal, falloff: linear, far: 3, flat: true}
task: {kind: reach, frame: robot, target: goal, on_success: respawn}
