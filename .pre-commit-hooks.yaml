- id: scenecc-validate
  name: Validate scenecc scenes
  entry: scenecc validate
  language: python
  files: ^scenes/.*\.ya?ml$
