"""The training recipes, one YAML file each."""
