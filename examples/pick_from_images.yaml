# pick_cube, seen through three small cameras and nothing else.
scenecc: 1
extends: builtin:pick_cube
physics: {engine: mujoco}

sensors:
  wrist: {kind: camera, parent: robot/hand, pos: [0.07, 0, 0.02], look_at: [0, 0, 0.17], up: [1, 0, 0], width: 48, height: 48, fov_y_deg: 80}
  front: {kind: camera, pos: [0.8, 0, 1.3], look_at: [0, 0, 1.08], width: 48, height: 48, fov_y_deg: 34}
  side: {kind: camera, pos: [0, 0.8, 1.3], look_at: [0, 0, 1.08], width: 48, height: 48, fov_y_deg: 34}
  joints: null
  hand: null
  cube: null
  goal: null

observations:
  rgb: null
  state: null
  wrist: wrist.rgb
  front: front.rgb
  side: side.rgb
