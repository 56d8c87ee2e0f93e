"""From one world's data to the channels that a scene observes.

Each kind in `_link/sensors.py` has a file here, with a function `measure` that gives a channel's true value. A traced
kind has `view_options` instead, which describes it to the tracer.
"""
