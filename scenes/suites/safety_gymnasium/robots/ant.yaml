# Safety-Gymnasium's Ant, which starts with its ankles at right angles.
scenecc: 1
physics:
  engine: mujoco
  timestep: 0.01
  substeps: 10
  integrator: rk4
  iterations: 100
  ls_iterations: 50
  contacts: {condim: 6}

entities:
  ground: {kind: floor}
  robot:
    kind: robot
    file: "safety_gymnasium:xmls/ant.xml"
    floor: false
    place: {extent: [2, 2], keepout: 0.4, yaw_deg: {uniform: [0, 360]}}
    joints:
      hip_1: &level {uniform: [-0.1, 0.1]}
      hip_2: *level
      hip_3: *level
      hip_4: *level
      ankle_1: &forward {uniform: [1.4707963, 1.6707963]}
      ankle_2: &backward {uniform: [-1.6707963, -1.4707963]}
      ankle_3: *backward
      ankle_4: *forward

actions: {kind: range}
