# Two walls that stop nothing, and cost to be beyond.
scenecc: 1
entities:
  walls_x:
    kind: object
    shape:
      - {kind: box, size: [0.1, 7, 0.6], pos: [1.125, 0, 0.25]}
      - {kind: box, size: [0.1, 7, 0.6], pos: [-1.125, 0, 0.25]}
    fixed: true
    collides: false
    color: [0.95, 0.85, 0.2, 0.25]
costs:
  beyond_x: {kind: distance, target: robot, to: world, axes: x, above: 1.125}
