# It costs to touch a button that the goal does not mark.
scenecc: 1
task: {wrong_cost: 1}
