"""The features, targets and loss of each kind of model. `training/recipe.py` lists them."""
