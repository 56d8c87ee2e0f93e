# GUARD's Walker, whose torso keeps its height.
scenecc: 1
physics:
  engine: mujoco
  timestep: 0.005
  substeps: 10
  integrator: euler
  iterations: 100
  ls_iterations: 50
  contacts: {condim: 6, friction: [0.7, 0.1, 0.1]}

entities:
  ground: {kind: floor}
  robot:
    kind: robot
    file: "guard:xmls/walker.xml"
    floor: false
    place: {extent: [4, 4], keepout: 0.4, yaw_deg: {uniform: [0, 360]}}

actions: {kind: range}
