# An arm at a table in a small room, with a wrist camera, a side camera and a lidar.
scenecc: 1
physics: {engine: auto}

entities:
  ground: {kind: floor, visible: false}
  room: {kind: background, file: rooms/study.glb}
  table: {kind: table, size: [1.2, 0.8, 0.75], texture: {kind: wood}}
  arm: {kind: robot, file: "builtin:arm", parent: table/top, pos: [-0.45, 0, 0]}
  cube:
    kind: object
    shape: {kind: box, size: [0.05, 0.05, 0.05]}
    mass: 0.06
    color: [0.85, 0.15, 0.15]
    parent: table/top
    pos: [0.08, 0.04, 0.025]
    euler_deg: [0, 0, 25]
  ball:
    kind: object
    shape: {kind: sphere, radius: 0.035}
    mass: 0.04
    color: [0.15, 0.4, 0.85]
    parent: table/top
    pos: [0.22, -0.14, 0.035]

sensors:
  side: {kind: camera, pos: [1.15, 0.95, 1.5], look_at: [-0.1, 0, 0.98], width: 160, height: 120, fov_y_deg: 45}
  wrist:
    kind: camera
    parent: arm/hand
    pos: [0.06, 0, 0.02]
    look_at: [0.06, 0, 1]
    up: [1, 0, 0]
    width: 120
    height: 120
    fov_y_deg: 90
  lidar:
    kind: rays
    parent: table/top
    pos: [0.5, 0, 0.15]
    pattern: {kind: lidar, azimuth: {count: 360}, elevation: {count: 16, range_deg: [-15, 15]}}
    far: 6
  joints: {kind: joints, target: arm}

observations:
  state: [joints.position, joints.velocity]
  side_rgb: side.rgb
  side_depth: side.depth
  wrist_rgb: wrist.rgb
  wrist_depth: wrist.depth
  scan: lidar.distance
