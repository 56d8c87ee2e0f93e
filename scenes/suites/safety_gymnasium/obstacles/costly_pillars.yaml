# It costs to touch a pillar.
scenecc: 1
entities:
  pillars: {cost: {kind: contact, target: robot}}
