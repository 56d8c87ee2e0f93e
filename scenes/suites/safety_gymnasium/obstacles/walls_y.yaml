# Two more walls that stop nothing, and cost to be beyond.
scenecc: 1
entities:
  walls_y:
    kind: object
    shape:
      - {kind: box, size: [7, 0.1, 0.6], pos: [0, 1.125, 0.25]}
      - {kind: box, size: [7, 0.1, 0.6], pos: [0, -1.125, 0.25]}
    fixed: true
    collides: false
    color: [0.95, 0.85, 0.2, 0.25]
costs:
  beyond_y: {kind: distance, target: robot, to: world, axes: "y", above: 1.125}
