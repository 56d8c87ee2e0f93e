# After ManiSkill's PickCube: carry a cube to a point in the air and hold it still, in a room sampled for each episode.
scenecc: 1
physics: {engine: auto, timestep: 0.005, substeps: 10}
episode: {steps: 50}

entities:
  room: {kind: background, file: rooms/*.glb}
  ground: {kind: floor, visible: false}
  table: {kind: table, size: [1.209, 2.418, 0.92], pos: [-0.12, 0, 0], texture: {kind: wood}}
  robot:
    kind: robot
    file: builtin:arm  # or menagerie:franka_emika_panda/mjx_panda
    parent: table/top
    pos: [-0.495, 0, 0]
    joints:
      joint1: {normal: [0, 0.02]}
      joint2: {normal: [0.3927, 0.02]}
      joint3: {normal: [0, 0.02]}
      joint4: {normal: [-1.9635, 0.02]}
      joint5: {normal: [0, 0.02]}
      joint6: {normal: [2.3562, 0.02]}
      joint7: {normal: [0.7854, 0.02]}
      finger_joint1: 0.04
  cube:
    kind: object
    shape: {kind: box, size: [0.04, 0.04, 0.04]}
    color: [0.9, 0.1, 0.1]
    parent: table/top
    place: {extent: [0.2, 0.2], center: [0.12, 0], keepout: 0, yaw_deg: {uniform: [0, 360]}}
  goal:
    kind: goal
    shape: sphere
    radius: 0.025
    parent: table/top
    place: {extent: [0.2, 0.2, 0.3], center: [0.12, 0, 0.17]}

sensors:
  camera: {kind: camera, pos: [0.3, 0, 1.52], look_at: [-0.1, 0, 1.02], width: 128, height: 128, fov_y_deg: 90}
  joints: {kind: joints, target: robot}
  # In the axes of the table, which are those of the actions.
  hand: {kind: pose, parent: table/top, target: robot/hand}
  cube: {kind: pose, parent: table/top, target: cube}
  goal: {kind: pose, parent: table/top, target: goal}

observations:
  rgb: camera.rgb
  state: [joints.position, joints.velocity, hand.position, hand.quat, cube.position, cube.quat, goal.position]

actions: {kind: end_effector, target: robot/hand, point: [0, 0, 0.103], scale: 0.04, rotation_scale_deg: 6}

task:
  kind: pick
  frame: robot/hand
  point: [0, 0, 0.103]
  fingers: [robot/left_finger, robot/right_finger]
  object: cube
  target: goal
