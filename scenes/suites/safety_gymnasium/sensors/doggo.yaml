# What Doggo senses of its legs.
scenecc: 1
sensors:
  touch: {kind: mjcf, source: ["robot/touch_ankle_?a", "robot/touch_ankle_?b"]}
  joint_speeds: {kind: mjcf, source: "robot/jointvel_*"}
  joint_angles: {kind: mjcf, source: "robot/jointpos_*"}
