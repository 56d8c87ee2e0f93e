# GUARD's Humanoid, whose torso keeps its height.
scenecc: 1
physics:
  engine: mujoco
  timestep: 0.003
  substeps: 10
  integrator: rk4
  iterations: 100
  ls_iterations: 50
  contacts: {condim: 6}

entities:
  ground: {kind: floor}
  robot:
    kind: robot
    file: "guard:xmls/humanoid.xml"
    floor: false
    place: {extent: [4, 4], keepout: 0.4, yaw_deg: {uniform: [0, 360]}}
    joints: {left_knee: 0, right_knee: 0}

actions: {kind: range}
