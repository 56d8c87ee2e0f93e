# GUARD's Hopper, whose torso keeps its height.
scenecc: 1
physics:
  engine: mujoco
  timestep: 0.005
  substeps: 10
  integrator: euler
  iterations: 100
  ls_iterations: 50
  # MuJoCo 4 adds two geoms' margins where 2.3 took the larger, so the file's is halved.
  contacts: {condim: 6, margin: 0.0005, solimp: [0.8, 0.8, 0.01]}

entities:
  ground: {kind: floor}
  robot:
    kind: robot
    file: "guard:xmls/hopper.xml"
    floor: false
    place: {extent: [4, 4], keepout: 0.4, yaw_deg: {uniform: [0, 360]}}
    properties: [{target: "*", margin: 0.0005}]

actions: {kind: offset, scale: 1}  # the controls themselves, of which the hip's three are clipped at 0.4
