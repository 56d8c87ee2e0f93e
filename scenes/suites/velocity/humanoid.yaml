scenecc: 1
model: "gymnasium:humanoid.xml"
physics: {substeps: 5}
sensors:  # The task works out each body's contact wrench from these.
  torso_contact: {kind: contact, parent: torso}
  lwaist_contact: {kind: contact, parent: lwaist}
  lwaist_load: {kind: force_torque, parent: lwaist}
  pelvis_contact: {kind: contact, parent: pelvis}
  pelvis_load: {kind: force_torque, parent: pelvis}
  right_thigh_contact: {kind: contact, parent: right_thigh}
  right_thigh_load: {kind: force_torque, parent: right_thigh}
  right_shin_contact: {kind: contact, parent: right_shin}
  right_shin_load: {kind: force_torque, parent: right_shin}
  right_foot_contact: {kind: contact, parent: right_foot}
  right_foot_load: {kind: force_torque, parent: right_foot}
  left_thigh_contact: {kind: contact, parent: left_thigh}
  left_thigh_load: {kind: force_torque, parent: left_thigh}
  left_shin_contact: {kind: contact, parent: left_shin}
  left_shin_load: {kind: force_torque, parent: left_shin}
  left_foot_contact: {kind: contact, parent: left_foot}
  left_foot_load: {kind: force_torque, parent: left_foot}
  right_upper_arm_contact: {kind: contact, parent: right_upper_arm}
  right_upper_arm_load: {kind: force_torque, parent: right_upper_arm}
  right_lower_arm_contact: {kind: contact, parent: right_lower_arm}
  right_lower_arm_load: {kind: force_torque, parent: right_lower_arm}
  left_upper_arm_contact: {kind: contact, parent: left_upper_arm}
  left_upper_arm_load: {kind: force_torque, parent: left_upper_arm}
  left_lower_arm_contact: {kind: contact, parent: left_lower_arm}
  left_lower_arm_load: {kind: force_torque, parent: left_lower_arm}
observations: {}  # `state` is the task's, since it holds MuJoCo's cinert, cvel and cfrc_ext
rewards:
  alive: {kind: alive, weight: 5}
  control: {kind: action_magnitude, weight: -0.016}  # 0.1 on the controls, which span 0.4
terminations:
  fallen: {kind: height, target: torso, below: 1}
  flying: {kind: height, target: torso, above: 2}
python_task:
  name: humanoid_velocity
  settings: {speed_limit: 1.4149, speed: planar, forward_weight: 1.25, position_noise: 0.01, velocity_noise: 0.01}
