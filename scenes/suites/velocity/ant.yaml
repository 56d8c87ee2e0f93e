scenecc: 1
model: "gymnasium:ant.xml"
physics: {substeps: 5}
sensors:
  torso: {kind: pose, target: torso}
  imu: {kind: imu, parent: torso}
observations:
  state:
    - {channel: torso.position, components: 2}
    - torso.quat
    - joints.position
    - torso.velocity
    - imu.angular_velocity
    - joints.velocity
rewards:
  alive: {kind: alive, weight: 1}
  control: {kind: action_magnitude, weight: -0.5}
terminations:
  fallen: {kind: height, target: torso, below: 0.2}
  flying: {kind: height, target: torso, above: 1}
python_task:
  settings: {speed_limit: 2.6222, speed: planar, position_noise: 0.1, velocity_noise: 0.1, velocity_distribution: normal}
