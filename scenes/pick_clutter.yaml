# Pick a red block out of clutter. Its size, and the number, shapes and sizes of the others, differ in every episode.
scenecc: 1
physics: {engine: auto, timestep: 0.005, substeps: 10}
episode: {steps: 80}

entities:
  room: {kind: background, file: rooms/*.glb}
  ground: {kind: floor, visible: false}
  table: {kind: table, size: [1.2, 1.6, 0.92], pos: [-0.12, 0, 0], texture: {kind: wood}}
  robot:
    kind: robot
    file: builtin:arm
    parent: table/top
    pos: [-0.495, 0, 0]
    joints: {joint1: 0, joint2: 0.1, joint3: 0, joint4: -2.15, joint5: 0, joint6: 2.25, joint7: 0.7854, finger_joint1: 0.04}
  block:
    kind: object
    shape: {kind: box, size: {uniform: [0.03, 0.05]}}
    color: [0.9, 0.1, 0.1]
    parent: table/top
    place: {extent: [0.16, 0.2], center: [0.08, 0], yaw_deg: {uniform: [0, 360]}}
  clutter:
    kind: object
    count: {uniform: [3, 6]}
    shape: {kind: mesh, file: clutter/*.glb, scale: {uniform: [0.85, 1.15]}}
    density: 600
    friction: {uniform: [0.6, 1.2]}
    parent: table/top
    place: {extent: [0.26, 0.34], center: [0.08, 0], yaw_deg: {uniform: [0, 360]}}
  goal:
    kind: goal
    shape: sphere
    radius: 0.025
    parent: table/top
    place: {extent: [0.16, 0.2, 0.1], center: [0.08, 0, 0.22]}

sensors:
  camera: {kind: camera, pos: [0.45, 0, 1.3], look_at: [-0.06, 0, 1.03], width: 128, height: 128, fov_y_deg: 55}
  joints: {kind: joints, target: robot}
  # In the axes of the table, which are those of the actions.
  hand: {kind: pose, parent: table/top, target: robot/hand}
  block: {kind: pose, parent: table/top, target: block}
  goal: {kind: pose, parent: table/top, target: goal}

observations:
  rgb: camera.rgb
  state: [joints.position, joints.velocity, hand.position, hand.quat, block.position, block.quat, goal.position]

actions: {kind: end_effector, target: robot/hand, point: [0, 0, 0.103], scale: 0.04, rotation_scale_deg: 6}

task:
  kind: pick
  frame: robot/hand
  point: [0, 0, 0.103]
  fingers: [robot/left_finger, robot/right_finger]
  object: block
  target: goal
