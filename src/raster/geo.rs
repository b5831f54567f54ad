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

/// From pixel corners to map coordinates: for x and for y, the factors of column and row, and an offset.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Transform([[f64; 3]; 2]);

impl Transform {
    pub fn apply(&self, [column, row]: [f64; 2]) -> [f64; 2] {
        self.0
            .map(|[of_column, of_row, offset]| offset + of_column * column + of_row * row)
    }

    /// The signed area of a pixel.
    pub fn determinant(&self) -> f64 {
        self.0[0][0] * self.0[1][1] - self.0[0][1] * self.0[1][0]
    }
}

impl Geo {
    fn key(&self, id: u16) -> Option<u16> {
        self.keys
            .as_chunks::<4>()
            .0
            .iter()
            .skip(1)
            .find(|entry| entry[..2] == [id, 0])
            .map(|entry| entry[3])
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
            rows.iter_mut()
                .for_each(|[of_column, of_row, offset]| *offset -= (*of_column + *of_row) / 2.0);
        }
        Some(Transform(rows)).filter(|transform| transform.determinant().is_normal())
    }

    /// The EPSG code of the coordinate system, if it has one.
    #[cfg(feature = "io")]
    pub fn epsg(&self) -> Option<u16> {
        const MODEL_TYPE: u16 = 1024;
        const GEOGRAPHIC: u16 = 2;
        const USER_DEFINED: u16 = 32767;
        let code = self.key(if self.key(MODEL_TYPE) == Some(GEOGRAPHIC) {
            2048
        } else {
            3072
        });
        code.filter(|code| (1..USER_DEFINED).contains(code))
    }
}
