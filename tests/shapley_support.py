from fairhear.valuation.shapley import Game


def value_rows(*arrays, block_size=None, threads=None, advance=None, **options):
    """A whole game in one slice."""
    game = Game(*arrays, **options)
    return game.valuation([game.tally(advance=advance, block_size=block_size, threads=threads)])
