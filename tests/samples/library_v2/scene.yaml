# A user's model with drawn shapes and textures, in a room that collides. Release 0.2.0 wrote the files beside this one.
scenecc: 1
model: cell.xml
physics: {engine: auto, substeps: 20}
episode: {steps: 3}
segments: entity

entities:
  room: {kind: background, file: painted.ply, collides: true, resolution: 0.2}
  rover: {kind: robot, file: "builtin:point", place: {surface: room, keepout: 0.3}}
  clutter:
    kind: object
    count: {choice: [1, 2, 3]}
    shape: {choice: [{kind: box, size: {uniform: [0.3, 0.5]}}, {kind: bin, size: [0.5, 0.4, 0.3], wall: 0.03}]}
    texture: {choice: [tiles.png, blue.png]}
    place: {surface: room, keepout: 0.45}
  goal: {kind: goal, radius: 0.3, place: {surface: room, keepout: 0.3}}

sensors:
  side: {kind: camera, source: side}

observations: {side_rgb: side.rgb, side_depth: side.depth, side_segmentation: side.segmentation}
task: {kind: reach, frame: rover, target: goal, distance: geodesic}
