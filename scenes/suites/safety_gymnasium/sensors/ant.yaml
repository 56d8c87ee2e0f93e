# What Ant senses of its body, and the fall that ends its episode.
scenecc: 1
sensors:
  joint_speeds: {kind: mjcf, source: "robot/*_[1-4]_vel"}
  position: {kind: mjcf, source: robot/agent_pos}
  spin: {kind: mjcf, source: robot/agent_qvel}
  joint_angles: {kind: mjcf, source: "robot/*_[1-4]"}
terminations:
  fallen: {kind: height, target: robot, below: 0.08}
