"""Objects that come from an MJCF or URDF file. They share the robots' importer, and get no actions."""
