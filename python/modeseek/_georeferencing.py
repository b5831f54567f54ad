"""Reads the georeferencing of a rioxarray DataArray, and gives it to labels, polygons and resized images."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native

# Names for the x and y axes of a map, in lower case. They are tried if rioxarray does not find the axes itself.
_AXIS_NAMES = (("lon", "lat"), ("long", "lat"), ("longitude", "latitude"), ("easting", "northing"), ("x", "y"))
# GeoTIFF keys hold EPSG codes below this value, which itself stands for a user-defined system.
_USER_DEFINED_CODE = 32767


@dataclass(frozen=True)
class Georeferencing:
    """The position of an image on a map. Pickles store these fields by name, as plain arrays and values."""

    # The names of the axis of the rows and of the axis of the columns.
    dims: tuple[str, str]
    # The coordinates along those axes, by name, each as its dimensions, values and attributes.
    coords: dict[str, tuple[Any, Any, dict[str, Any]]]
    # The geotransform, as one row for x and one for y: the factor of the column, that of the row, and an offset.
    transform: list[list[float]]
    # The coordinate system as well-known text, if the array has one.
    wkt: str | None
    # The coordinate system as the library takes it: "EPSG:" and a code if it has one, and else well-known text.
    system: str | None
    # The name of the coordinate in which rioxarray keeps the coordinate system.
    grid_mapping: str

    def on_labels(self, labels: Any) -> Any:
        """Return an array of rows and columns as a DataArray with these coordinates."""
        import xarray

        array = xarray.DataArray(labels, self.coords, self.dims, name="label")
        if self.grid_mapping in self.coords:
            array.encoding["grid_mapping"] = self.grid_mapping
        return array

    def on_ring(self, ring: list[list[float]]) -> Any:
        """Convert the points of a polygon's ring from pixels to map coordinates, and keep its orientation."""
        (a, b, x), (c, d, y) = self.transform
        # A transform that mirrors would turn the ring the wrong way round.
        ordered = ring[::-1] if a * d < b * c else ring
        return [[x + a * column + b * row, y + c * column + d * row] for column, row in ordered]


def is_data_array(image: Any) -> bool:
    """Return whether `image` is a DataArray with the accessor that importing rioxarray adds."""
    return hasattr(image, "rio")


def _spatial_names(image: Any) -> tuple[str, str] | None:
    """Return the names of a DataArray's x axis and y axis, or None if it has no such axes."""
    from rioxarray.exceptions import MissingSpatialDimensionError

    try:
        return image.rio.x_dim, image.rio.y_dim
    except MissingSpatialDimensionError:
        by_lower_case = {str(name).lower(): name for name in image.dims}
    for x, y in _AXIS_NAMES:
        if x in by_lower_case and y in by_lower_case:
            return by_lower_case[x], by_lower_case[y]
    return None


def unwrap(image: Any, channel_axis: Any, nodata: float | None) -> tuple[Any, Any, float | None, Georeferencing | None]:
    """Take a DataArray apart into its array, the axis of its bands, its no-data value and its georeferencing.

    A `nodata` that the caller gave wins over the array's. Any other kind of image is returned with the arguments as
    they are, and with no georeferencing.
    """
    if not is_data_array(image):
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
        name: (coord.dims, coord.values, dict(coord.attrs))
        for name, coord in image.coords.items()
        if spatial.issuperset(coord.dims)
    }
    wkt = rio.crs.to_wkt() if rio.crs else None
    code = rio.crs.to_epsg(confidence_threshold=100) if rio.crs else None
    system = f"EPSG:{code}" if code and code < _USER_DEFINED_CODE else wkt
    band_axis = next((axis for axis, name in enumerate(image.dims) if name not in spatial), None)
    georeferencing = Georeferencing((rows, columns), coords, transform, wkt, system, rio.grid_mapping)
    return image.data, band_axis, nodata, georeferencing


def rewrap_resized(image: Any, resized: NDArray[Any], nodata: float | None) -> Any:
    """Return `resized`, a reduced copy of the samples of the DataArray `image`, as a DataArray of the same extent.

    It keeps the name, the attributes and the coordinate system, and declares `nodata` if that is given.
    """
    from affine import Affine

    sizes = dict(zip(image.dims, resized.shape, strict=True))
    ratios = {dim: image.sizes[dim] / size for dim, size in sizes.items()}
    result = image.isel({dim: slice(size) for dim, size in sizes.items()}).copy(data=resized)
    # Each coordinate gets its value at the centres of the new pixels.
    for name, coord in image.coords.items():
        values = coord.values
        for axis, dim in enumerate(coord.dims):
            centres = (np.arange(sizes[dim]) + 0.5) * ratios[dim] - 0.5
            values = values if ratios[dim] == 1 else _interpolated(values, centres, axis)
        result = result.assign_coords({name: (coord.dims, values, coord.attrs)})
    if names := _spatial_names(image):
        a, b, x, c, d, y = image.rio.set_spatial_dims(*names, inplace=False).rio.transform(recalc=True)[:6]
        across, down = (ratios[name] for name in names)
        result = result.rio.write_transform(Affine(a * across, b * down, x, c * across, d * down, y))
        result.rio.set_spatial_dims(*names, inplace=True)
    return result if nodata is None else result.rio.write_nodata(nodata, inplace=True)


def _interpolated(values: NDArray[Any], indices: NDArray[Any], axis: int) -> NDArray[Any]:
    """Return `values` at fractional `indices` along an axis: linearly for numbers, and else the nearest value."""
    if values.dtype.kind not in "iuf":
        return values.take(indices.round().astype(int), axis)
    return np.apply_along_axis(lambda line: np.interp(indices, np.arange(len(line)), line), axis, values)


def georeferenced(raster: _native.Raster, georeferencing: Georeferencing | None) -> _native.Raster:
    """Return the raster with this georeferencing, from which tables get map coordinates and areas on the ground."""
    return raster if georeferencing is None else raster.georeferenced(georeferencing.transform, georeferencing.system)


def geometries(polygons: list[Any], georeferencing: Georeferencing | None) -> list[dict[str, Any]]:
    """Return a GeoJSON geometry for each region in `polygons`, where a region is a list of pieces made of rings."""

    def geometry(pieces: list[Any]) -> dict[str, Any]:
        if georeferencing is not None:
            pieces = [[georeferencing.on_ring(ring) for ring in piece] for piece in pieces]
        if len(pieces) == 1:
            return {"type": "Polygon", "coordinates": pieces[0]}
        return {"type": "MultiPolygon", "coordinates": pieces}

    return [geometry(pieces) for pieces in polygons]


def geodataframe(stats: Any, shapes: list[dict[str, Any]], georeferencing: Georeferencing | None) -> Any:
    """Return a GeoDataFrame of a table of regions and their GeoJSON geometries, with any coordinate system."""
    import geopandas
    from shapely.geometry import shape

    return geopandas.GeoDataFrame(stats, geometry=list(map(shape, shapes)), crs=georeferencing and georeferencing.wkt)
