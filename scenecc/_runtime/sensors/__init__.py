"""Sensors: from one world's data to the channels that a scene observes."""
