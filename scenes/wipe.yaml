# After robosuite's Wipe: clean 100 spots of dirt off a table with a pad.
scenecc: 1
physics: {engine: auto, timestep: 0.005, substeps: 10}
episode: {steps: 300}

entities:
  room: {kind: background, file: rooms/kitchen.glb}
  ground: {kind: floor, visible: false}
  table: {kind: table, size: [0.5, 0.8, 0.9], texture: {kind: noise, colors: [[0.92, 0.92, 0.89], [0.74, 0.74, 0.72]]}}
  stand:
    kind: object
    shape: {kind: cylinder, radius: 0.12, height: 0.9}
    pos: [-0.5, 0, 0.45]
    color: [0.25, 0.26, 0.3]
    fixed: true
    collides: false
  robot:
    kind: robot
    file: builtin:arm  # or menagerie:franka_emika_panda/mjx_panda
    pos: [-0.5, 0, 0.9]
    joints: {joint1: 0, joint2: 0.1, joint3: 0, joint4: -2.2, joint5: 0, joint6: 2.3, joint7: 0.7854, finger_joint1: 0.02}
  pad:
    kind: object
    shape: {kind: box, size: [0.09, 0.09, 0.03]}
    parent: robot/hand
    pos: [0, 0, 0.13]
    mass: 0.05
    friction: 0.1
    color: [0.95, 0.8, 0.2]
    fixed: true
  dirt:
    kind: object
    count: 100
    shape: {kind: cylinder, radius: 0.015, height: 0.002}
    color: [0.35, 0.22, 0.1]
    parent: table/top
    place: {extent: [0.24, 0.36]}
    fixed: true
    collides: false

sensors:
  side: {kind: camera, pos: [0.45, 0.6, 1.45], look_at: [-0.08, 0, 0.98], width: 84, height: 84, fov_y_deg: 45}
  joints: {kind: joints, target: robot}
  pad: {kind: pose, parent: table/top, target: pad}
  touch: {kind: contact, parent: pad, target: table}

observations:
  rgb: side.rgb
  state: [joints.position, joints.velocity, pad.position, touch.force]

actions: {kind: end_effector, target: pad, point: [0, 0, 0.015], scale: 0.02, gripper: false}

task: {kind: wipe, frame: pad, point: [0, 0, 0.015], target: dirt, within: 0.045}
