"""Train a model from a recipe, on one process or many. Run the same command again to resume.

accelerate launch examples/train.py examples/recipes/NAME.yaml [--any_argument VALUE]
"""

import sys

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)

    from dmca import InputError
    from dmca.training.recipe import read_options, run_recipe

    try:
        run_recipe(read_options(sys.argv[1], sys.argv[2:]))
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
