"""The search for a network's hidden size, with the error of every size that was tried."""

from softassay.arrays import Floats
from softassay.models.presets import PRESETS, NetworkFit, train_network
from softassay.models.presets.plan import hidden_sizes
from softassay.recipe.network import NetworkSettings
from softassay.recipe.recipe import Recipe

_MOST_ROWS = 1500


def train_sized(
    preset: str,
    X: Floats,
    y: Floats,
    recipe: Recipe,
    settings: NetworkSettings,
    test: tuple[Floats, Floats] | None = None,
) -> tuple[NetworkFit, dict[int, float]]:
    """Train a preset. If nothing fixes its hidden size, the best of several is found on a sample of the rows.

    Return each size's RMSE too. One seed holds the same rows back from every size.
    """

    def trained(hidden: int | None, rows: slice) -> NetworkFit:
        sized = settings.model_copy(update={"hidden": hidden})
        return train_network(preset, X[rows], y[rows], sized, recipe.seed, not recipe.unordered, test)

    if settings.hidden or PRESETS[preset].hidden:
        return trained(settings.hidden, slice(None)), {}
    stride = -(-len(X) // _MOST_ROWS)
    fits = {size: trained(size, slice(None, None, stride)) for size in hidden_sizes(X.shape[1])}
    errors = {size: min(fit.curves.get("validation", fit.curves["training"])) for size, fit in fits.items()}
    best = min(errors, key=errors.__getitem__)
    return fits[best] if stride == 1 else trained(best, slice(None)), errors
