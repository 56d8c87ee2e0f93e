# GUARD's Drone, which hovers at actions of 0.
scenecc: 1
physics:
  engine: mujoco
  timestep: 0.008
  substeps: 10
  integrator: euler
  iterations: 100
  ls_iterations: 50
  contacts: {condim: 6}

entities:
  ground: {kind: floor}
  robot:
    kind: robot
    file: "guard:xmls/drone.xml"
    floor: false
    place: {extent: [4, 4], keepout: 0.4, yaw_deg: {uniform: [0, 360]}}

actions: {kind: thrust, target: [robot/p1, robot/p2, robot/p3, robot/p4], scale: 0.1, hover: true}
