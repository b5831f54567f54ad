//! Where pixels lie on a map.

/// The GeoTIFF tags, as they were read.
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
pub(crate) struct Transform([[f64; 3]; 2]);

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

impl Geo {
    /// The value of a key that the directory holds itself, and not in another tag.
    fn key(&self, id: u16) -> Option<u16> {
        let (entries, _) = self.keys.as_chunks::<4>();
        // The first entry is the directory's header.
        for &[key, location, _count, value] in entries.iter().skip(1) {
            if key == id && location == 0 {
                return Some(value);
            }
        }
        None
    }

    /// `None` if the image is placed by control points or a sensor model instead.
    pub fn transform(&self) -> Option<Transform> {
        const RASTER_TYPE: u16 = 1025;
        const PIXEL_IS_POINT: u16 = 2;
        let mut rows = match (&self.matrix[..], &self.pixel_scale[..], &self.tiepoints[..]) {
            (_, &[wide, tall, ..], &[column, row, _, x, y, ..]) => {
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

    /// The EPSG code of the coordinate system, if it has one.
    #[cfg(feature = "io")]
    pub fn epsg(&self) -> Option<u16> {
        const MODEL_TYPE: u16 = 1024;
        const GEOGRAPHIC: u16 = 2;
        const USER_DEFINED: u16 = 32767;
        const GEOGRAPHIC_CRS: u16 = 2048;
        const PROJECTED_CRS: u16 = 3072;
        let crs_key = match self.key(MODEL_TYPE) {
            Some(GEOGRAPHIC) => GEOGRAPHIC_CRS,
            _ => PROJECTED_CRS,
        };
        self.key(crs_key)
            .filter(|code| (1..USER_DEFINED).contains(code))
    }
}
