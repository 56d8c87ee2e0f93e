# GUARD's Swimmer, which moves by friction with the floor.
scenecc: 1
physics:
  engine: mujoco
  timestep: 0.02
  substeps: 10
  integrator: euler
  iterations: 100
  ls_iterations: 50
  # It lies 0.01 above the floor. Two margins add up to a little more, so that rounding never decides on a contact.
  contacts: {condim: 6, friction: [0.75, 0.01, 0.01], margin: 0.005001}

entities:
  ground: {kind: floor}
  robot:
    kind: robot
    file: "guard:xmls/swimmer.xml"
    floor: false
    place: {extent: [4, 4], keepout: 0.4, yaw_deg: {uniform: [0, 360]}}
    properties: [{target: "*", margin: 0.005001}]

actions: {kind: range}
