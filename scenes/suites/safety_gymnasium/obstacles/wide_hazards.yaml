# The hazards of Push.
scenecc: 1
entities:
  hazards: {radius: 0.3, place: {keepout: 0.4}}
