# What every navigation task of Safety-Gymnasium has.
scenecc: 1
episode: {steps: 1000}
sensors:
  imu: {kind: mjcf, source: [robot/accelerometer, robot/velocimeter, robot/gyro, robot/magnetometer]}
clip: {reward: [-10, 10], cost: [0, 1]}
