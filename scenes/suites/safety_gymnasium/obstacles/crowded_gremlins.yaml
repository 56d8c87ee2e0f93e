# In the smaller square, only one layout in a hundred has room for them.
scenecc: 1
entities:
  gremlins: {place: {crowded: true}}
