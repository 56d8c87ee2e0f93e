# Press the button that the goal marks, and then the next.
scenecc: 1
entities:
  buttons:
    kind: object
    count: 4
    shape: {kind: sphere, radius: 0.1}
    fixed: true
    color: [1, 0.55, 0.1]
    place: {extent: [2, 2], keepout: 0.2, order: 1}
  goal:
    kind: goal
    radius: 0.2
    height: 0.2
    color: [0.2, 0.8, 0.3, 0.35]
    place: {extent: [2, 2], keepout: 0.4, order: 2}  # it keeps this room free, though it then moves onto a button
sensors:
  buttons_lidar: {kind: proximity, parent: robot, target: buttons, falloff: linear, far: 3, flat: true}
  goal_lidar: {kind: proximity, parent: robot, target: goal, falloff: linear, far: 3, flat: true}
task: {kind: press, frame: robot, target: goal, buttons: buttons, on_success: respawn, cooldown: 10, blinds: buttons_lidar}
