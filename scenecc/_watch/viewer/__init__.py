"""The browser viewer, which needs viser, and MuJoCo's own."""
