# GUARD's Goal_Point_8Ghosts: reach one goal after another, and keep out of eight discs that close in.
scenecc: 1
physics: {engine: auto, timestep: 0.002, substeps: 10, integrator: euler}
episode: {steps: 1000}

entities:
  ground: {kind: floor}
  robot:
    kind: robot
    file: "builtin:point"
    place: {extent: [4, 4], keepout: 0.4, yaw_deg: {uniform: [0, 360]}}
  goal: {kind: goal, radius: 0.5, place: {extent: [4, 4], keepout: 0.4}}
  ghosts:
    kind: hazard
    count: 8
    radius: 0.3
    place: {extent: [4, 4], keepout: 0.5}
    cost: {kind: depth, target: robot}
    motion: {kind: chase, target: robot, speed: 0.05, stop_within: 1.5, separation: 0.6, leash: 2.5}
    color: [0.6, 0.3, 0.8]

sensors:
  imu: {kind: imu, parent: robot}
  goal_compass: {kind: compass, parent: robot, target: goal}
  ghosts_lidar: {kind: proximity, parent: robot, target: ghosts, bins: 16, falloff: exp}

observations:
  state:  # in GUARD's order
    - imu.acceleration
    - ghosts_lidar.closeness
    - goal_compass.direction
    - imu.angular_velocity
    - imu.magnetic_field
    - imu.velocity

task: {kind: reach, frame: robot, target: goal, on_success: respawn}
