"""Sample images and templates of an imaging model, to look at."""

import numpy as np
import xarray as xr

from mcsim.errors import InputError, keyword
from mcsim.model.imaging.observers import Observer
from mcsim.model.model import Model
from mcsim.model.stream import Stream
from mcsim.runs.config.config_loading import ConfigSource, Overrides, load_config
from mcsim.simulation.measurement import DIAGNOSIS

_MOST_IMAGES = 10_000


def _middle(images: np.ndarray) -> np.ndarray:
    """[image, row, column]: flat images as they are, and the middle slice of volumes."""
    return images[:, images.shape[1] // 2] if images.ndim == 4 else images


def sample_images(
    config: ConfigSource, count: int = 3, *, overrides: Overrides = None
) -> xr.Dataset:
    """Draw a few images of an imaging model, and its linear observers' templates.

    Parameters
    ----------
    config : path, dict, Config or xarray.Dataset
        Anything that `load_config` takes.
    count : int
        How many images of each truth, and readers of each observer.
    overrides : dict, optional
        Values by dotted key that replace the config's.

    Returns
    -------
    xarray.Dataset
        A gallery of ``absent``, ``present`` and ``template``, which `plot` draws. Of
        three-dimensional images it holds the middle slice.

    Examples
    --------
    >>> mcsim.sample_images("configs/observers/channelised.yaml", 2).absent.shape
    (2, 40, 40)
    """
    if not (isinstance(count, int | np.integer) and 1 <= count <= _MOST_IMAGES):
        raise InputError(f"{keyword('count')} must be from 1 to {_MOST_IMAGES:,}, not {count!r}")
    config = load_config(config, overrides).seeded()
    model = config.model
    rng = Stream(config.seed or 0, DIAGNOSIS)
    cases = model.cases or model.own_layers[0].cases
    shape = getattr(cases, "case_shape", ())
    if len(shape) not in (2, 3):
        raise InputError(f"{config.name}: its cases are not images")
    dims = ("sample", "row", "column")
    gallery = xr.Dataset(attrs={"name": config.name})
    for truth, name in enumerate(("absent", "present")):
        of_one_study = cases.draw(rng, truth, (count, 1))[:, 0]
        gallery[name] = dims, _middle(of_one_study)
    templates = _templates(model, shape, count, rng)
    stacked = np.reshape(list(templates.values()), (-1, count, *shape[-2:]))
    gallery["template"] = ("observer", *dims), stacked
    return gallery.assign_coords(observer=list(templates))


def _templates(
    model: Model, shape: tuple[int, ...], count: int, rng: Stream
) -> dict[str, np.ndarray]:
    """So many templates of each linear observer that reads images of this shape."""
    templates = {}
    for name, layer in zip(model.names, model.own_layers, strict=True):
        observer = layer.readers or model.readers
        images = layer.cases or model.cases
        if not isinstance(observer, Observer) or images.case_shape != shape:
            continue
        readers = observer.attach(images, alone=False).readers
        if hasattr(readers, "in_pixels"):
            drawn = readers.in_pixels(readers.draw(rng, count))
            templates[name or observer.describe()["kind"]] = _middle(drawn.reshape(count, *shape))
    return templates
