"""Sample images and templates of an imaging model, to look at."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from mcsim.config.load import load_config
from mcsim.errors import InputError
from mcsim.model.imaging.observers import Observer
from mcsim.model.stream import Stream
from mcsim.simulation.measurement import DIAGNOSIS


def sample_images(
    config: Any, count: int = 3, *, overrides: Mapping[str, Any] | None = None
) -> xr.Dataset:
    """`count` images of each truth, and as many readers' templates for each linear observer."""
    config = load_config(config, overrides).seeded()
    model, rng = config.model, Stream(config.seed or 0, DIAGNOSIS)
    cases = model.cases or model.own_layers[0].cases
    if len(shape := getattr(cases, "case_shape", ())) != 2:
        raise InputError(f"{config.name}: its cases are not images")
    dims = ("sample", "row", "column")
    gallery = xr.Dataset(attrs={"name": config.name})
    for truth, name in enumerate(("absent", "present")):
        gallery[name] = dims, cases.draw(rng, truth, (count, 1))[:, 0]
    templates = {}
    for name, layer in zip(model.contrasts, model.own_layers, strict=False):
        observer, images = layer.readers or model.readers, layer.cases or model.cases
        if isinstance(observer, Observer) and images.case_shape == shape:
            readers = observer.attach(images, alone=False).readers
            if readers:
                drawn = readers.in_pixels(readers.draw(rng, count))
                templates[name or observer.describe()["kind"]] = drawn.reshape(count, *shape)
    stacked = np.reshape(list(templates.values()), (-1, count, *shape))
    return gallery.assign(template=(("observer", *dims), stacked)).assign_coords(
        observer=list(templates)
    )
