# Pick up a cube and leave it in a bin. Both start somewhere else in each episode.
scenecc: 1
physics: {engine: auto, timestep: 0.005, substeps: 10}
episode: {steps: 100}

entities:
  room: {kind: background, file: rooms/*.glb}
  ground: {kind: floor, visible: false}
  table: {kind: table, size: [1.2, 1.2, 0.75], texture: {kind: wood}}
  robot:
    kind: robot
    file: builtin:arm  # or menagerie:franka_emika_panda/mjx_panda
    parent: table/top
    pos: [-0.48, 0, 0]
    joints: {joint2: -0.2, joint4: -2.1, joint6: 1.9, joint7: 0.7854, finger_joint1: 0.04}
  cube:
    kind: object
    shape: {kind: box, size: [0.04, 0.04, 0.04]}
    color: [0.9, 0.1, 0.1]
    parent: table/top
    place: {extent: [0.2, 0.16], center: [0, -0.14], yaw_deg: {uniform: [0, 360]}}
  bin:
    kind: object
    fixed: true
    shape: {kind: bin, size: [0.2, 0.16, 0.06], wall: 0.006}
    color: [0.2, 0.35, 0.75]
    parent: table/top
    place: {extent: [0.16, 0.08], center: [0, 0.2], yaw_deg: {uniform: [-30, 30]}}

sensors:
  camera: {kind: camera, pos: [0.7, 0, 1.3], look_at: [-0.05, 0, 1], width: 128, height: 128, fov_y_deg: 60}
  joints: {kind: joints, target: robot}
  # In the axes of the table, which are those of the actions.
  hand: {kind: pose, parent: table/top, target: robot/hand}
  cube: {kind: pose, parent: table/top, target: cube}
  bin: {kind: pose, parent: table/top, target: bin/bottom}

observations:
  rgb: camera.rgb
  state: [joints.position, joints.velocity, hand.position, hand.quat, cube.position, cube.quat, bin.position]

actions:
  - {kind: end_effector, target: robot/hand, point: [0, 0, 0.103], scale: 0.04, rotation_scale_deg: 6, gripper: false}
  - {kind: gripper, target: robot/actuator8}

task:
  kind: place
  frame: robot/hand
  point: [0, 0, 0.103]
  fingers: [robot/left_finger, robot/right_finger]
  object: cube
  target: bin
