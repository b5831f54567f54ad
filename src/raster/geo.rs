//! Where pixels lie on a map.

const RASTER_TYPE: u16 = 1025;
const PIXEL_IS_POINT: u16 = 2;

/// The GeoTIFF tags, as they were read or as side files amend them.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Geo {
    pub pixel_scale: Vec<f64>,
    pub tiepoints: Vec<f64>,
    pub matrix: Vec<f64>,
    pub rational_polynomials: Vec<f64>,
    pub keys: Vec<u16>,
    pub key_numbers: Vec<f64>,
    pub key_text: String,
}

/// From pixel corners to map coordinates: for x and for y, the factors of column and row, and an
/// offset.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Transform(pub [[f64; 3]; 2]);

impl Transform {
    pub fn apply(&self, [column, row]: [f64; 2]) -> [f64; 2] {
        self.0
            .map(|[of_column, of_row, offset]| offset + of_column * column + of_row * row)
    }

    /// The signed area of a pixel.
    pub fn determinant(&self) -> f64 {
        let [[a, b, _], [c, d, _]] = self.0;
        a * d - b * c
    }
}

/// How a map's coordinates measure the ground.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(not(feature = "io"), expect(dead_code))]
pub(crate) enum Ground {
    /// A projection, whose distortion is not undone.
    Plane { metres_per_unit: f64 },
    /// The Mercator projection of web maps, which far from the equator enlarges areas many times.
    WebMercator,
    /// Longitude and latitude.
    Globe {
        radians_per_unit: f64,
        ellipsoid: [f64; 2],
    },
}

impl Ground {
    /// The square metres in one square unit of the map, at this y.
    pub fn area_scale(&self, y: f64) -> f64 {
        const WGS_84: [f64; 2] = [6_378_137.0, 1.0 / 298.257_223_563];
        // Of an ellipsoid's major axis and flattening: the area of a square radian.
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
    /// The tag that holds a key's values, their count, and their index there. For tag 0 the index
    /// is itself the value.
    pub fn entry(&self, id: u16) -> Option<[u16; 3]> {
        let (entries, _) = self.keys.as_chunks::<4>();
        // The first entry is the directory's header.
        let [_, place @ ..] = entries.iter().skip(1).find(|entry| entry[0] == id)?;
        Some(*place)
    }

    /// The value of a key that the directory holds itself, and not in another tag.
    pub fn key(&self, id: u16) -> Option<u16> {
        let [tag, _count, value] = self.entry(id)?;
        (tag == 0).then_some(value)
    }

    /// Places the pixels' corners anew: for x and for y, by the factors of column and row and an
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

    /// For the part of the image that starts at this column and row.
    pub fn cropped(&self, [column, row]: [f64; 2]) -> Self {
        /// Where a sensor model holds its offsets of row and column.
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

    /// For an image whose pixels are so many times as wide and as high.
    pub fn reduced(&self, ratios: [f64; 2]) -> Self {
        /// Where a sensor model holds its offset and its scale, for the column and for the row.
        const OF_MODEL: [[usize; 2]; 2] = [[3, 8], [2, 7]];
        // Coordinates may count from the first pixel's centre, and that moves.
        let is_point = self.key(RASTER_TYPE) == Some(PIXEL_IS_POINT);
        let to_centre = ratios.map(|ratio| (ratio - 1.0) / 2.0);
        let mut geo = self.cropped(if is_point { to_centre } else { [0.0; 2] });
        geo.rational_polynomials = self.cropped(to_centre).rational_polynomials;
        for (axis, ratio) in ratios.into_iter().enumerate() {
            geo.pixel_scale
                .iter_mut()
                .skip(axis)
                .take(1)
                .for_each(|own| *own *= ratio);
            geo.tiepoints
                .iter_mut()
                .skip(axis)
                .step_by(6)
                .for_each(|own| *own /= ratio);
            geo.matrix
                .iter_mut()
                .skip(axis)
                .step_by(4)
                .for_each(|own| *own *= ratio);
            for place in OF_MODEL[axis] {
                geo.rational_polynomials
                    .get_mut(place)
                    .into_iter()
                    .for_each(|own| *own /= ratio);
            }
        }
        geo
    }

    /// `None` if the image is placed by control points or a sensor model instead.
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
            // The tags then place a pixel's centre, half a pixel from its corner.
            for [of_column, of_row, offset] in &mut rows {
                *offset -= (*of_column + *of_row) / 2.0;
            }
        }
        Some(Transform(rows)).filter(|transform| transform.determinant().is_normal())
    }
}
