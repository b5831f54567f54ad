//! Georeferencing: where an image's pixels lie on a map, and how much ground each covers.

/// The GeoTIFF key that says whether coordinates refer to a pixel's corner or to its centre.
const RASTER_TYPE: u16 = 1025;
/// The value of the GeoTIFF key [`RASTER_TYPE`] which says that map coordinates refer to a pixel's
/// centre, and not to its corner.
const PIXEL_IS_POINT: u16 = 2;

/// An image's georeferencing, kept in the form of GeoTIFF's tags so that it can be written back
/// without loss. Sidecars and other formats are translated into this form.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Geo {
    /// `ModelPixelScaleTag`: the size of a pixel in map units along x, y and z.
    pub pixel_scale: Vec<f64>,
    /// `ModelTiepointTag`: six numbers for each control point, which are its column, row and layer,
    /// and then its x, y and z on the map.
    pub tiepoints: Vec<f64>,
    /// `ModelTransformationTag`: a 4×4 matrix from pixel to map coordinates, row by row.
    pub matrix: Vec<f64>,
    /// `RPCCoefficientTag`: the sensor model of a satellite image that has not been rectified.
    pub rational_polynomials: Vec<f64>,
    /// `GeoKeyDirectoryTag`: a header and then the keys that define the coordinate system, in four
    /// numbers each.
    pub keys: Vec<u16>,
    /// `GeoDoubleParamsTag`: the floating-point values of those GeoTIFF keys in `keys` that have
    /// any.
    pub key_numbers: Vec<f64>,
    /// `GeoAsciiParamsTag`: the text values of those GeoTIFF keys in `keys` that have any.
    pub key_text: String,
}

/// A geotransform: the affine map from pixel to map coordinates, where pixel coordinate (0, 0) is
/// the image's top left corner. The two rows give x and y, each as the factor of the column, the
/// factor of the row, and an offset.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Transform(pub [[f64; 3]; 2]);

impl Transform {
    /// Returns the map coordinates x and y of a position in pixels.
    pub fn apply(&self, [column, row]: [f64; 2]) -> [f64; 2] {
        self.0
            .map(|[of_column, of_row, offset]| offset + of_column * column + of_row * row)
    }

    /// Returns the signed area of a pixel, in square map units.
    pub fn determinant(&self) -> f64 {
        let [[a, b, _], [c, d, _]] = self.0;
        a * d - b * c
    }
}

/// The kind of a map's coordinates, as far as it is needed to convert areas to square metres.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(not(feature = "io"), expect(dead_code))]
pub(crate) enum Ground {
    /// A projected coordinate system, whose unit is `metres_per_unit` long. The projection's
    /// distortion of areas is ignored.
    Plane { metres_per_unit: f64 },
    /// The Mercator projection of web maps, which enlarges areas many times far from the equator.
    WebMercator,
    /// Longitude and latitude on an ellipsoid.
    Globe {
        radians_per_unit: f64,
        /// The semi-major axis in metres, and the flattening.
        ellipsoid: [f64; 2],
    },
}

impl Ground {
    /// Returns the number of square metres in one square map unit, at the map coordinate `y`.
    pub fn area_scale(&self, y: f64) -> f64 {
        const WGS_84: [f64; 2] = [6_378_137.0, 1.0 / 298.257_223_563];
        // The area of one square radian of longitude and latitude, on an ellipsoid.
        let per_square_radian = |[major, flattening]: [f64; 2], latitude: f64| {
            let eccentricity_squared = flattening * (2.0 - flattening);
            let squeeze = 1.0 - eccentricity_squared * libm::sin(latitude).powi(2);
            major * major * (1.0 - eccentricity_squared) * libm::cos(latitude).abs()
                / squeeze.powi(2)
        };
        match *self {
            Self::Plane { metres_per_unit } => metres_per_unit.powi(2),
            Self::Globe {
                radians_per_unit,
                ellipsoid,
            } => per_square_radian(ellipsoid, y * radians_per_unit) * radians_per_unit.powi(2),
            Self::WebMercator => {
                let latitude = libm::atan(libm::sinh(y / WGS_84[0]));
                per_square_radian(WGS_84, latitude) * libm::cos(latitude) / WGS_84[0].powi(2)
            }
        }
    }
}

impl Geo {
    /// Looks up the GeoTIFF key `id`. Returns the tag that holds its values, their count, and the
    /// index of the first within that tag. If the tag is 0, the third number is the value itself.
    pub fn entry(&self, id: u16) -> Option<[u16; 3]> {
        let (entries, _) = self.keys.as_chunks::<4>();
        // The first entry is the directory's header.
        let [_, location @ ..] = entries.iter().skip(1).find(|entry| entry[0] == id)?;
        Some(*location)
    }

    /// Returns the value of the GeoTIFF key `id`, if that is a single integer stored in the key
    /// directory itself.
    pub fn key(&self, id: u16) -> Option<u16> {
        let [tag, _count, value] = self.entry(id)?;
        (tag == 0).then_some(value)
    }

    /// Replaces the geotransform, and keeps the coordinate system. As in [`Transform`], the two
    /// rows give the map's x and y, each as the factor of the column, the factor of the row, and an
    /// offset.
    #[cfg(feature = "io")]
    pub fn place(&mut self, [[a, b, x], [c, d, y]]: [[f64; 3]; 2]) {
        const PIXEL_IS_AREA: u16 = 1;
        let rows = [
            [a, b, 0.0, x],
            [c, d, 0.0, y],
            [0.0; 4],
            [0.0, 0.0, 0.0, 1.0],
        ];
        self.matrix = rows.concat();
        self.pixel_scale.clear();
        self.tiepoints.clear();
        for entry in self.keys.as_chunks_mut::<4>().0.iter_mut().skip(1) {
            if entry[0] == RASTER_TYPE {
                *entry = [RASTER_TYPE, 0, 1, PIXEL_IS_AREA];
            }
        }
    }

    /// Returns the georeferencing of a crop whose top left corner is at this column and row.
    pub fn cropped(&self, [column, row]: [f64; 2]) -> Self {
        /// Indices of the row offset and the column offset among the rational polynomial
        /// coefficients (RPC) of a satellite's sensor model.
        const MODEL_OFFSETS: std::ops::Range<usize> = 2..4;
        let mut geo = self.clone();
        for tiepoint in geo.tiepoints.as_chunks_mut::<6>().0 {
            tiepoint[0] -= column;
            tiepoint[1] -= row;
        }
        for [of_column, of_row, _, offset] in geo.matrix.as_chunks_mut().0 {
            *offset += *of_column * column + *of_row * row;
        }
        if let Some([of_row, of_column]) = geo.rational_polynomials.get_mut(MODEL_OFFSETS) {
            *of_row -= row;
            *of_column -= column;
        }
        geo
    }

    /// Returns the georeferencing of a smaller copy of the image. `ratios` gives the width and the
    /// height of a new pixel, in old pixels.
    pub fn reduced(&self, ratios: [f64; 2]) -> Self {
        /// Indices of the offset and the scale among the rational polynomial coefficients (RPC) of
        /// a satellite's sensor model, first for the column and then for the row.
        const OF_MODEL: [[usize; 2]; 2] = [[3, 8], [2, 7]];
        // Coordinates may count from the first pixel's centre, and that moves.
        let is_point = self.key(RASTER_TYPE) == Some(PIXEL_IS_POINT);
        let to_centre = ratios.map(|ratio| (ratio - 1.0) / 2.0);
        let mut geo = self.cropped(if is_point { to_centre } else { [0.0; 2] });
        geo.rational_polynomials = self.cropped(to_centre).rational_polynomials;
        for (axis, ratio) in ratios.into_iter().enumerate() {
            if let Some(scale) = geo.pixel_scale.get_mut(axis) {
                *scale *= ratio;
            }
            for coordinate in geo.tiepoints.iter_mut().skip(axis).step_by(6) {
                *coordinate /= ratio;
            }
            for factor in geo.matrix.iter_mut().skip(axis).step_by(4) {
                *factor *= ratio;
            }
            for index in OF_MODEL[axis] {
                if let Some(term) = geo.rational_polynomials.get_mut(index) {
                    *term /= ratio;
                }
            }
        }
        geo
    }

    /// Returns the geotransform, or `None` if there is none that gives pixels an area, as in an
    /// image that has only control points or a sensor model.
    pub fn transform(&self) -> Option<Transform> {
        let mut rows = match (&self.matrix[..], &self.pixel_scale[..], &self.tiepoints[..]) {
            (_, &[wide, tall, ..], &[column, row, _, x, y, ..]) => {
                // Some writers give the height a sign. Like GDAL, take north as up all the same.
                let tall = tall.abs();
                [[wide, 0.0, x - column * wide], [0.0, -tall, y + row * tall]]
            }
            (&[a, b, _, x, c, d, _, y, ..], _, _) => [[a, b, x], [c, d, y]],
            _ => return None,
        };
        if self.key(RASTER_TYPE) == Some(PIXEL_IS_POINT) {
            // The tags then locate a pixel's centre, half a pixel from its corner.
            for [of_column, of_row, offset] in &mut rows {
                *offset -= (*of_column + *of_row) / 2.0;
            }
        }
        Some(Transform(rows)).filter(|transform| transform.determinant().is_normal())
    }
}
