scenecc: 1
model: "gymnasium:swimmer.xml"
physics: {substeps: 4}
observations:
  state: [{channel: joints.position, components: [2, 3, 4]}, joints.velocity]
rewards:
  control: {kind: action_magnitude, weight: -0.0001}
python_task:
  settings: {speed_limit: 0.2282, position_noise: 0.1, velocity_noise: 0.1}
