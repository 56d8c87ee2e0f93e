"""LeRobot's dataset format, v3.0. The library itself needs PyTorch, and pins packages that scenecc needs too."""
