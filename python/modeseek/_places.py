"""Where a rioxarray DataArray lies, and results that lie there too."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _native

# What the axes of a map are called, beyond the names that rioxarray knows by itself.
_FURTHER_AXES = (("lon", "lat"), ("long", "lat"), ("longitude", "latitude"), ("easting", "northing"), ("x", "y"))


@dataclass(frozen=True)
class Place:
    """Plain arrays and values, so that it pickles."""

    # The names of the rows' axis and of the columns'.
    dims: tuple[str, str]
    # Each as its axes, values and attributes.
    coords: dict[str, tuple[Any, Any, dict[str, Any]]]
    # For x and for y: the factors of column and row, and an offset.
    transform: list[list[float]]
    wkt: str | None
    # The same as an EPSG code, if it is one.
    system: str | None
    grid_mapping: str

    def apply(self, raster: _native.Raster) -> _native.Raster:
        return raster.placed(self.transform, self.system)

    def on_labels(self, labels: Any) -> Any:
        import xarray

        array = xarray.DataArray(labels, self.coords, self.dims, name="label")
        if self.grid_mapping in self.coords:
            array.encoding["grid_mapping"] = self.grid_mapping
        return array

    def on_ring(self, ring: list[list[float]]) -> Any:
        (a, b, x), (c, d, y) = self.transform
        # A map that mirrors would turn the ring the wrong way round.
        ordered = ring[::-1] if a * d < b * c else ring
        return [[x + a * column + b * row, y + c * column + d * row] for column, row in ordered]


def _spatial_names(image: Any) -> tuple[str, str] | None:
    """The names of the x axis and of the y axis, if the array has such."""
    from rioxarray.exceptions import MissingSpatialDimensionError

    try:
        return image.rio.x_dim, image.rio.y_dim
    except MissingSpatialDimensionError:
        by_lower_case = {str(name).lower(): name for name in image.dims}
    for x, y in _FURTHER_AXES:
        if x in by_lower_case and y in by_lower_case:
            return by_lower_case[x], by_lower_case[y]
    return None


def unwrap(image: Any, channel_axis: Any, nodata: float | None) -> tuple[Any, Any, float | None, Place | None]:
    """For a DataArray on a map: its own array, the axis of its bands, its no-data value and its place."""
    # Whoever has such an array has imported rioxarray, which adds this attribute.
    if not hasattr(image, "rio"):
        return image, channel_axis, nodata, None
    declared = image.rio.nodata
    if nodata is None and declared is not None and not np.isnan(declared):
        nodata = float(declared)
    names = _spatial_names(image)
    if names is None:
        return image.data, channel_axis, nodata, None
    rio = image.rio.set_spatial_dims(*names, inplace=False).rio
    spatial = set(names)
    rows, columns = (name for name in image.dims if name in spatial)
    a, b, x, c, d, y = rio.transform(recalc=True)[:6]
    transform = [[a, b, x], [c, d, y]] if rows == rio.y_dim else [[b, a, x], [d, c, y]]
    coords = {
        name: (own.dims, own.values, dict(own.attrs))
        for name, own in image.coords.items()
        if spatial.issuperset(own.dims)
    }
    wkt = rio.crs.to_wkt() if rio.crs else None
    code = rio.crs.to_epsg(100) if rio.crs else None
    system = f"EPSG:{code}" if code and code < 2**15 - 1 else wkt
    band_axis = next((axis for axis, name in enumerate(image.dims) if name not in spatial), None)
    return image.data, band_axis, nodata, Place((rows, columns), coords, transform, wkt, system, rio.grid_mapping)


def geometries(polygons: list[Any], place: Place | None) -> list[dict[str, Any]]:
    """As in GeoJSON, from each region's pieces."""

    def geometry(pieces: list[Any]) -> dict[str, Any]:
        if place is not None:
            pieces = [[place.on_ring(ring) for ring in piece] for piece in pieces]
        if len(pieces) == 1:
            return {"type": "Polygon", "coordinates": pieces[0]}
        return {"type": "MultiPolygon", "coordinates": pieces}

    return [geometry(pieces) for pieces in polygons]


def geodataframe(stats: Any, shapes: list[dict[str, Any]], place: Place | None) -> Any:
    import geopandas
    from shapely.geometry import shape

    return geopandas.GeoDataFrame(stats, geometry=[shape(own) for own in shapes], crs=place and place.wkt)
