"""`scenecc schema`."""


def schema() -> None:
    """Print the language's JSON schema, for an editor."""
    from scenecc._lang.schema import schema_text

    print(schema_text(), end="")
