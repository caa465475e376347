"""The docs' tables that follow from the code."""

import json

from cluegym.envs.catalog import settings_for
from cluegym.training import Recipe


def table(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def parts_table(env, added=False, **options):
    """With `added`, only the parts that the richer observation adds."""
    settings = settings_for(env, options)
    parts = settings.enriched.layout.parts[len(settings.layout.parts) :] if added else settings.layout.parts
    rows = [[f"`{part.name}`", " × ".join(map(str, part.shape)), part.meaning] for part in parts]
    return table(["part", "shape", "meaning"], rows)


def recipe_table():
    rows = [
        [
            f"`{name}`",
            "" if field.is_required() or field.default == [] else f"`{json.dumps(field.default)}`",
            field.description,
        ]
        for name, field in Recipe.model_fields.items()
    ]
    return table(["key", "default", "meaning"], rows)
