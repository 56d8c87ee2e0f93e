# The scene of run.npz, a recording in version 1 of the format, which every release must replay.
scenecc: 1
physics: {substeps: 50}
episode: {steps: 3}

entities:
  ground: {kind: floor}
  robot: {kind: robot, file: "builtin:point", place: {extent: [1, 1], keepout: 0.2}}
  ball:
    kind: object
    shape: {kind: sphere, radius: 0.15}
    pos: [0, 0, 1]
    color: {uniform: [[0.5, 0, 0], [1, 0.5, 0.5]]}
  hazards: {kind: hazard, count: 2, radius: 0.2, place: {extent: [2, 2], keepout: 0.2}}

sensors:
  eye: {kind: camera, pos: [2, 0, 1.5], look_at: [0, 0, 0.4], width: 32, height: 24, delay: 1, noise: {rgb: 4}}

observations:
  rgb: eye.rgb
