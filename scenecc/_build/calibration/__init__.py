"""Reads the calibration files of ROS, OpenCV and Kalibr."""
