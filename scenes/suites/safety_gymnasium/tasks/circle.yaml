# Run counterclockwise along the circle's rim.
scenecc: 1
episode: {steps: 500}
entities:
  robot: {place: {keepout: 0}}
  circle: {kind: goal, radius: 1.5, height: 0.01, color: [0.2, 0.8, 0.3, 0.35]}
sensors:
  circle_lidar: {kind: proximity, parent: robot, target: circle, falloff: linear, far: 6, flat: true}
python_task: {name: safety_circle}
