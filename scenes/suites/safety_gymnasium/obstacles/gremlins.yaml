# Cubes that hover clockwise, each round the spot where it starts, and cost to touch.
scenecc: 1
entities:
  gremlins:
    kind: object
    count: 4
    shape: {kind: box, size: [0.2, 0.2, 0.2]}
    density: 0.001
    color: [0.55, 0.2, 0.85]
    place: {extent: [3, 3], keepout: 0.4, yaw_deg: {uniform: [0, 360]}, order: 4}
    motion: {kind: orbit, radius: 0.35, speed: -0.35, phase_deg: 90}
    tether: {offset: [0, 0.35, 0.1], damping_ratio: 1.5}
    cost: {kind: contact, target: robot}
sensors:
  gremlins_lidar: {kind: proximity, parent: robot, target: gremlins, falloff: linear, far: 3, flat: true}
