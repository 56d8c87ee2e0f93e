# Cameras in random rooms. Release 0.1.0 wrote the bundle, the recording and the observations beside this file.
scenecc: 1
physics: {substeps: 50}
episode: {steps: 3}

entities:
  ground: {kind: floor, visible: false}
  room:
    kind: background
    file: {choice: [painted.ply, tiled.obj, {file: painted.ply, pos: [0.5, 0, 0], euler_deg: [0, 0, 90]}]}
  rover: {kind: robot, file: "builtin:point", place: {extent: [1, 1], keepout: 0.2}}
  box:
    kind: object
    shape: {kind: box, size: [0.3, 0.3, 0.4]}
    color: {uniform: [0, 1]}
    place: {extent: [2, 2], keepout: 0.3}
  goal: {kind: goal, radius: 0.3, place: {extent: [2, 2], keepout: 0.3}}
  lamp: {kind: light, pos: [{uniform: [-1, 1]}, 0, 2], look_at: [0, 0, 0]}

sensors:
  side: {kind: camera, pos: [1.8, 0.4, 1.2], look_at: [0, 0, 0.3], width: 24, height: 16, shadows: true}
  head:
    kind: camera
    parent: rover
    pos: [0.1, 0, {uniform: [0.2, 0.3]}]
    fov_y_deg: {uniform: [70, 90]}
    width: 16
    height: 12
    noise: {rgb: 6, depth: 0.02}
    dropout: 0.05
    delay: 1
    stack: 2

observations:
  side_rgb: side.rgb
  side_depth: side.depth
  side_segmentation: side.segmentation
  head_rgb: head.rgb
  head_depth: head.depth
  head_segmentation: head.segmentation

task: {kind: reach, frame: rover, target: goal}
