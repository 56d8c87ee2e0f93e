# GUARD's Goal: reach one goal after another.
scenecc: 1
episode: {steps: 1000}

entities:
  goal:
    kind: goal
    radius: 0.5
    place: {extent: [4, 4], keepout: 0.4, height: 0.26, resample: true}

task: {kind: reach, frame: robot, target: goal, on_success: respawn}
