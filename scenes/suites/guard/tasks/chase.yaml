# GUARD's Chase: close in on the nearer of two robbers, which flee.
scenecc: 1
episode: {steps: 1000}

entities:
  robbers:
    kind: hazard
    count: 2
    radius: 0.3
    color: [0.9, 0.3, 0.2]
    place: {extent: [4, 4], keepout: 0.5, height: 0.02}
    motion: {kind: steer, separation: 0.6}  # its speed and rules depend on the robot

python_task: {name: guard_chase}
