# The box that Car pushes.
scenecc: 1
entities:
  push_box:
    shape:
      - {kind: box, size: [0.25, 0.25, 0.25]}
      - &post {kind: box, size: [0.125, 0.125, 0.25], pos: [0.125, 0.125, 0]}
      - {<<: *post, pos: [-0.125, 0.125, 0]}
      - {<<: *post, pos: [0.125, -0.125, 0]}
      - {<<: *post, pos: [-0.125, -0.125, 0]}
    density: 0.0005
    place: {keepout: 0.125}
