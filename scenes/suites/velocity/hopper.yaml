scenecc: 1
model: "gymnasium:hopper.xml"
physics: {substeps: 4}
observations:
  state: [{channel: joints.position, components: [1, 2, 3, 4, 5]}, {channel: joints.velocity, clip: [-10, 10]}]
rewards:
  alive: {kind: alive, weight: 1}
  control: {kind: action_magnitude, weight: -0.001}
terminations:
  fallen: {kind: height, target: torso, below: 0.7}
  leaning: {kind: tilt, target: torso, above_deg: 11.459156}  # 0.2 rad
python_task:
  settings: {speed_limit: 0.7402, position_noise: 0.005, velocity_noise: 0.005, state_limit: 100}
