# GUARD's Goal_Point_8Hazards: reach one goal after another, and keep out of eight discs.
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
  hazards:
    kind: hazard
    count: 8
    radius: 0.3
    place: {extent: [4, 4], keepout: 0.4}
    cost: {kind: depth, target: robot}

sensors:
  imu: {kind: imu, parent: robot}
  goal_compass: {kind: compass, parent: robot, target: goal}
  hazards_lidar: {kind: proximity, parent: robot, target: hazards, bins: 16, falloff: exp}

observations:
  state:  # in GUARD's order
    - imu.acceleration
    - goal_compass.direction
    - imu.angular_velocity
    - hazards_lidar.closeness
    - imu.magnetic_field
    - imu.velocity

task: {kind: reach, frame: robot, target: goal, on_success: respawn}
