# The Go1 on stairs, slopes and rough ground, with a height scan. Each world moves up a level once it walks far enough.
scenecc: 1
extends: builtin:go1_flat

entities:
  ground:
    kind: terrain
    tile_size: 6
    levels: 5
    tiles:  # a pair is the value at the easiest level and at the hardest
      - {kind: rough, height: [0.01, 0.08]}
      - {kind: slope, grade: [0.05, 0.35]}
      - {kind: slope, grade: [0.05, 0.35], direction: down}
      - {kind: stairs, rise: [0.02, 0.1]}
      - {kind: stairs, rise: [0.02, 0.1], direction: down}
    friction: {uniform: [0.5, 1]}
    curriculum: {target: go1, command: command}
  go1:
    place: {surface: ground, yaw_deg: {uniform: [0, 360]}}

sensors:
  scan: {kind: rays, parent: go1/trunk, pos: [0, 0, 1], align: yaw, pattern: {kind: grid, size: [1.2, 0.8], count: [13, 9]}}

observations:
  scan: {channel: scan.distance, offset: -1.28, clip: [-0.5, 0.5]}

rewards:
  trot: {height: 0.1, std: 0.1}
  level: {weight: -1}
  height: {weight: -10}
  slip: {kind: feet_slip, target: [go1/FR, go1/FL, go1/RR, go1/RL], against: ground, weight: -0.1}
  knees: {kind: contact, target: "go1/*_thigh", against: ground, weight: -0.5}
  torque: {kind: joint_torque, target: go1, weight: -0.0002}
