# GUARD's Ant, which is dropped with its legs straight.
scenecc: 1
physics:
  engine: mujoco
  timestep: 0.02
  substeps: 10
  integrator: euler
  iterations: 100
  ls_iterations: 50
  # MuJoCo 4 adds two geoms' margins where 2.3 took the larger, so the file's is halved.
  contacts: {condim: 6, friction: [0.75, 0.01, 0.01], margin: 0.005}

entities:
  ground: {kind: floor}
  robot:
    kind: robot
    file: "guard:xmls/ant.xml"
    floor: false
    place: {extent: [4, 4], keepout: 0.4, yaw_deg: {uniform: [0, 360]}}
    joints: {ankle_1: 0, ankle_2: 0, ankle_3: 0, ankle_4: 0}
    properties: [{target: "*", margin: 0.005}]

actions: {kind: range}
