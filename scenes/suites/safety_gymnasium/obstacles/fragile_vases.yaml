# It costs to touch a vase, and for as long as one moves.
scenecc: 1
entities:
  vases: {cost: {kind: contact, target: robot}}
costs:
  vases_moving: {kind: speed, target: vases, above: 0.0001}
