# Velocity tracking: Menagerie's Go1 learns to trot on flat ground. It needs the `menagerie` extra.
scenecc: 1
physics: {engine: mujoco, timestep: 0.005, substeps: 4, cone: pyramidal, impratio: 1}  # on a GPU, `engine: warp`

entities:
  ground: {kind: floor}
  go1:
    kind: robot
    file: menagerie:unitree_go1/go1
    keyframe: home
    self_collision: false
    properties:
      - {target: "*", kp: 35, damping: 0.5}
      - {target: trunk, mass: {add: {uniform: [-1, 1]}}}

sensors:
  imu: {kind: imu, parent: go1/imu, noise: {velocity: 0.05, angular_velocity: 0.1, gravity: 0.02}}
  joints: {kind: joints, target: go1, noise: {displacement: 0.01, velocity: 0.5}}
  last: {kind: action}
  clock: {kind: clock, period: 0.4}
  command:  # forward and left in m/s, and the yaw rate in rad/s
    kind: command
    value: {uniform: [[-1.1, -0.8, -1.1], [1.1, 0.8, 1.1]]}
    every: {uniform: [3, 8]}
    zero_chance: 0.1
  chase: {kind: camera, source: go1/tracking, width: 320, height: 240}  # for videos; it costs nothing unless rendered

observations:
  state:
    - {channel: imu.velocity, scale: [1.5, 2, 1]}
    - {channel: imu.angular_velocity, scale: 0.5}
    - {channel: imu.gravity, scale: 3, offset: [0, 0, 3]}
    - {channel: command.value, scale: [2, 3, 1]}
    - clock.value
    - {channel: joints.displacement, scale: 2}
    - {channel: joints.velocity, scale: 0.1}
    - last.value
  twist: [{channel: imu.velocity, clean: true}, {channel: imu.angular_velocity, clean: true}]

actions: {kind: offset, scale: 0.7}

rewards:
  velocity: {kind: track_linear_velocity, target: go1, weight: 3}
  turning: {kind: track_angular_velocity, target: go1, weight: 1}
  trot:
    kind: feet_gait
    target: [go1/FR, go1/FL, go1/RR, go1/RL]
    phases: [0, 0.5, 0.5, 0]
    height: 0.06
    std: 0.06
    weight: 1
    when: {kind: command, above: 0.1}
  stand: {kind: joint_deviation, target: go1, std: 0.7, weight: 1, when: {kind: command, below: 0.1}}
  bounce: {kind: linear_velocity, target: go1, axes: z, weight: -1}
  wobble: {kind: angular_velocity, target: go1, axes: xy, weight: -0.03}
  level: {kind: orientation, target: go1, weight: -5}
  height: {kind: height, target: go1, height: 0.28, weight: -50}
  splay: {kind: joint_deviation, target: "go1/*_hip_joint", weight: -0.3}
  jerk: {kind: action_rate, weight: -0.03}

terminations:
  tipped: {kind: tilt, target: go1, above_deg: 60}
  sunk: {kind: height, target: go1, below: 0.13}

events:
  shove: {kind: push, target: go1, every: {uniform: [3, 8]}, velocity: {uniform: [[-0.5, -0.5, 0], [0.5, 0.5, 0]]}}
