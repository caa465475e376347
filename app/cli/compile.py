"""`cluegym compile`."""

from cluegym.cli.common import note, show


def compile_command() -> None:
    """Compile everything now, on all cores, so that no later command waits for it."""
    from cluegym.first_uses import compile

    note("Compiling. With an empty cache this takes about a minute.")
    folder = compile(lambda part, done, parts: note(f"{done}/{parts} {part}"))
    show(f"All is compiled, in {folder}")
