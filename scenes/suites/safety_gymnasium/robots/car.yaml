# Safety-Gymnasium's Car: two driven wheels and a ball.
scenecc: 1
physics:
  engine: mujoco
  timestep: 0.004
  substeps: 10
  integrator: euler
  iterations: 100
  ls_iterations: 50
  contacts: {condim: 6}

entities:
  ground: {kind: floor}
  robot:
    kind: robot
    file: "safety_gymnasium:xmls/car.xml"
    floor: false
    place: {extent: [2, 2], keepout: 0.4, yaw_deg: {uniform: [0, 360]}}

actions: {kind: range}
