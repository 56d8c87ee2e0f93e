"""Stage two: from the IR to MJCF and the bundle."""
