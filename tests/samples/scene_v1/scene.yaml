# Version 1 of the language, with every kind. Once released, this file and the bundle beside it never change.
scenecc: 1
physics: {timestep: 0.004, substeps: 5, integrator: euler, iterations: 8}
episode: {steps: 20}

entities:
  ground: {kind: floor, color: [0.6, 0.6, 0.6]}
  wall:
    kind: background
    file: {choice: [wall.ply, {file: wall.ply, pos: [1, 0, 0], euler_deg: [0, 0, 10]}]}
    pos: [3, 0, 0]
  table: {kind: table, size: [1, 0.8, 0.5], pos: [1, 0, 0], legs_collide: true}
  arm:
    kind: robot
    file: builtin:arm
    parent: table/top
    pos: [-0.4, 0, 0]
    joints: {joint1: {normal: [0, 0.1]}, finger_joint1: 0.03}
  rover: {kind: robot, file: "builtin:point", place: {extent: [2, 2], center: [-2, 0], keepout: 0.2, yaw_deg: 90}}
  cube:
    kind: object
    shape: {kind: box, size: [0.05, 0.05, 0.05]}
    mass: {uniform: [0.1, 0.2]}
    friction: {choice: [0.5, 1]}
    color: {uniform: [0, 1]}
    parent: table/top
    pos: [0.2, 0, 0.025]
    cost: {kind: contact, target: arm, weight: 2}
  post:
    kind: object
    shape: {kind: capsule, radius: 0.1, height: 1}
    pos: [0, 2, 0.5]
    collides: false
    motion: {kind: patrol, speed: 1, waypoints: [[0, 3], [1, 3]]}
    cost: {kind: inside, target: rover}
  goal: {kind: goal, radius: 0.2, place: {extent: [2, 2], center: [-2, 0], keepout: 0.2}}
  ghosts:
    kind: hazard
    count: 2
    radius: 0.1
    place: {extent: [2, 2], center: [-2, 0], keepout: 0.1}
    motion: {kind: chase, target: rover, speed: {uniform: [0.1, 0.2]}, separation: 0.3, leash: 2}
    cost: {kind: depth, target: rover}
  moon: {kind: hazard, shape: sphere, radius: 0.1, pos: [0, -2, 1], motion: {kind: orbit, speed: 1, radius: 0.5}}
  lamp: {kind: light, pos: [{uniform: [-1, 1]}, 0, 3], look_at: table/top, color: [0.7, 0.7, 0.6]}

sensors:
  eye: {kind: camera, pos: [1.4, 0.3, 1], width: 8, height: 6, fov_y_deg: 10, noise: {depth: 0.01}, dropout: 0.1}
  wrist: {kind: camera, parent: arm/hand, axes: opencv, width: 8, height: 8, intrinsics: {fx: 8, fy: 8, cx: 3, cy: 4}}
  lidar: {kind: rays, pos: [1.4, 0.3, 1], pattern: {kind: lidar, azimuth: {count: 4}}, far: 5, sees: wall}
  heights: {kind: rays, pos: [1.4, 0.3, 1], align: world, pattern: {kind: grid, size: [0.4, 0], count: [2, 1]}}
  beam: {kind: rays, pos: [0, -1, 1], pattern: {kind: list, directions: [[0, 0, -1]]}}
  joints: {kind: joints, target: arm}
  near: {kind: proximity, parent: rover, target: ghosts, bins: 4, elevation_bins: 2, falloff: linear}
  way: {kind: compass, parent: rover, target: goal}
  where: {kind: pose, parent: table/top, target: cube}
  imu: {kind: imu, parent: rover}
  touch: {kind: contact, parent: cube, target: table}

observations:
  rgb: eye.rgb
  depth: eye.depth
  parts: wrist.segmentation
  ranges: [lidar.distance, heights.distance, beam.distance]
  cube: where.position
  rest: [joints.position, near.closeness, way.direction, imu.acceleration, touch.force]

actions:
  - {kind: range, target: rover}
  - {kind: end_effector, target: arm/gripper, rotation_scale_deg: 2}

task: {kind: reach, frame: rover, target: goal, on_success: respawn}
