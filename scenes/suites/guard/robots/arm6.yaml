# GUARD's arm with six joints, at the origin and without gravity.
scenecc: 1
physics:
  engine: mujoco
  timestep: 0.002
  substeps: 10
  integrator: euler
  iterations: 100
  ls_iterations: 50
  gravity: [0, 0, 0]
  contacts: {condim: 6}

entities:
  ground: {kind: floor}
  robot:
    kind: robot
    file: "guard:xmls/arm_6.xml"
    floor: false
    place: {extent: [0.8, 0.8], keepout: 0.4, yaw_deg: {uniform: [0, 360]}}

actions: {kind: range}
