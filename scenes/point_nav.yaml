# Point navigation: a wheeled robot finds its way to a goal, in an apartment that is sampled for each episode.
scenecc: 1
physics: {engine: auto, timestep: 0.005, substeps: 20}
episode: {steps: 500}

entities:
  ground: {kind: floor, visible: false}
  room: {kind: background, file: apartments/*.glb, collides: true}
  rover:
    kind: robot
    file: builtin:rover
    place: {surface: room, keepout: 0.22, yaw_deg: {uniform: [0, 360]}}
  goal: {kind: goal, radius: 0.2, place: {surface: room, keepout: 0.22}}

sensors:
  eye: {kind: camera, parent: rover/eye, width: 96, height: 72, fov_y_deg: 70, far: 12}
  lidar: {kind: rays, parent: rover/eye, pattern: {kind: lidar, azimuth: {count: 72}}, far: 12}
  gps: {kind: pose, parent: rover/base, target: goal}
  wheels: {kind: joints, target: rover}

observations:
  depth: eye.depth
  scan: lidar.distance
  state: [gps.position, wheels.velocity]

task: {kind: reach, frame: rover/base, target: goal, distance: geodesic}
