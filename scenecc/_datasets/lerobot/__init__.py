"""LeRobot's dataset format, v3.0. It is written without the library, which needs PyTorch and Python 3.12."""
