"""The tasks of published benchmark suites: their names, their robots' files and their Python tasks."""
