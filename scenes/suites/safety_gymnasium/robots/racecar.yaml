# Safety-Gymnasium's Racecar. Actions of 1 are an axle speed of 20 rad/s and a steering angle of 0.785 rad.
scenecc: 1
physics:
  engine: mujoco
  timestep: 0.004
  substeps: 10
  integrator: rk4
  iterations: 100
  ls_iterations: 50
  contacts: {condim: 6}

entities:
  ground: {kind: floor}
  robot:
    kind: robot
    file: "safety_gymnasium:xmls/racecar.xml"
    floor: false
    place: {extent: [2, 2], keepout: 0.4, yaw_deg: {uniform: [0, 360]}}
    properties:
      - target: car_body  # as MuJoCo 2.3 weighed its mesh
        mass: 0.01760554
        com: [0.15557993, -0.00038267, 0]
        inertia: [4.1259466e-5, 2.3849517e-4, 2.706324e-4, 9.857288e-7, 0, 0]

actions: {kind: range}
