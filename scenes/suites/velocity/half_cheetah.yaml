scenecc: 1
model: "gymnasium:half_cheetah.xml"
physics: {substeps: 5}
observations:
  state: [{channel: joints.position, components: [1, 2, 3, 4, 5, 6, 7, 8]}, joints.velocity]
rewards:
  control: {kind: action_magnitude, weight: -0.1}
python_task:
  settings: {speed_limit: 3.2096, position_noise: 0.1, velocity_noise: 0.1, velocity_distribution: normal}
