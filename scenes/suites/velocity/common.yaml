# What Safety-Gymnasium's velocity tasks share. Their models are Gymnasium's, and their rewards those of its v4 tasks.
scenecc: 1
physics: {engine: mujoco}
episode: {steps: 1000}
sensors:
  joints: {kind: joints, target: "*"}
  track: {kind: camera, source: track}
python_task: {name: velocity}
