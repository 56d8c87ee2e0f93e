scenecc: 1
model: "gymnasium:walker2d.xml"
physics: {substeps: 4}
observations:
  state: [{channel: joints.position, components: [1, 2, 3, 4, 5, 6, 7, 8]}, {channel: joints.velocity, clip: [-10, 10]}]
rewards:
  alive: {kind: alive, weight: 1}
  control: {kind: action_magnitude, weight: -0.001}
terminations:
  fallen: {kind: height, target: torso, below: 0.8}
  flying: {kind: height, target: torso, above: 2}
  leaning: {kind: tilt, target: torso, above_deg: 57.29578}  # 1 rad
python_task:
  settings: {speed_limit: 2.3415, position_noise: 0.005, velocity_noise: 0.005}
