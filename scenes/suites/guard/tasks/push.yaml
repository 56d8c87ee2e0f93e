# GUARD's Push: roll a ball to one goal after another. The Python task adds the reward for nearing the ball.
scenecc: 1
episode: {steps: 1000}

entities:
  goal:
    kind: goal
    shape: sphere  # the ball's distance to it is in 3D for every robot
    radius: 0.5
    place: {extent: [4, 4], keepout: 0.4, height: 0.26, resample: true}
  box:
    kind: object
    shape: {kind: sphere, radius: 0.2}
    density: 0.001
    contacts: {friction: [1, 0.005, 0.05]}
    color: [0.9, 0.8, 0.2]
    place: {extent: [4, 4], keepout: 0.2, yaw_deg: {uniform: [0, 360]}}

task: {kind: reach, frame: box, target: goal, on_success: respawn}
python_task: {name: guard_push}
