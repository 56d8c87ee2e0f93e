# What Car senses of its rear ball.
scenecc: 1
sensors:
  ball_velocity: {kind: mjcf, source: robot/ballangvel_rear}
  ball_rotation: {kind: mjcf, source: robot/ballquat_rear}
