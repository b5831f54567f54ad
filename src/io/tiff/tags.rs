//! The numbers of TIFF's tags, and of their values.

pub const SUBFILE_TYPE: u16 = 254;
pub const OLD_SUBFILE_TYPE: u16 = 255;
pub const WIDTH: u16 = 256;
pub const HEIGHT: u16 = 257;
pub const BITS_PER_SAMPLE: u16 = 258;
pub const COMPRESSION: u16 = 259;
pub const PHOTOMETRIC: u16 = 262;
pub const FILL_ORDER: u16 = 266;
pub const DESCRIPTION: u16 = 270;
pub const STRIP_OFFSETS: u16 = 273;
pub const ORIENTATION: u16 = 274;
pub const SAMPLES_PER_PIXEL: u16 = 277;
pub const ROWS_PER_STRIP: u16 = 278;
pub const STRIP_BYTE_COUNTS: u16 = 279;
pub const X_RESOLUTION: u16 = 282;
pub const Y_RESOLUTION: u16 = 283;
pub const PLANAR_CONFIGURATION: u16 = 284;
#[cfg(feature = "tiff-fax")]
pub const T4_OPTIONS: u16 = 292;
pub const RESOLUTION_UNIT: u16 = 296;
pub const SOFTWARE: u16 = 305;
pub const PREDICTOR: u16 = 317;
pub const COLOR_MAP: u16 = 320;
pub const TILE_WIDTH: u16 = 322;
pub const TILE_HEIGHT: u16 = 323;
pub const TILE_OFFSETS: u16 = 324;
pub const TILE_BYTE_COUNTS: u16 = 325;
pub const SUB_DIRECTORIES: u16 = 330;
pub const EXTRA_SAMPLES: u16 = 338;
pub const SAMPLE_FORMAT: u16 = 339;
pub const JPEG_TABLES: u16 = 347;
pub const LUMA_WEIGHTS: u16 = 529;
pub const CHROMA_SUBSAMPLING: u16 = 530;
pub const REFERENCE_BLACK_WHITE: u16 = 532;
pub const XMP: u16 = 700;
pub const IMAGE_DEPTH: u16 = 32997;
pub const PIXEL_SCALE: u16 = 33550;
pub const TIEPOINTS: u16 = 33922;
pub const MATRIX: u16 = 34264;
pub const EXIF_DIRECTORY: u16 = 34665;
pub const PROFILE: u16 = 34675;
pub const GPS_DIRECTORY: u16 = 34853;
pub const KEYS: u16 = 34735;
pub const KEY_NUMBERS: u16 = 34736;
pub const KEY_TEXT: u16 = 34737;
pub const GDAL_METADATA: u16 = 42112;
pub const NODATA: u16 = 42113;
pub const LERC_PARAMETERS: u16 = 50674;
pub const DNG_VERSION: u16 = 50706;
pub const IMAGEJ_LENGTHS: u16 = 50838;
pub const IMAGEJ_METADATA: u16 = 50839;
pub const RATIONAL_POLYNOMIALS: u16 = 50844;

/// The tags without which a file would be misread, so that a truncated value in one of them is an
/// error.
pub const VITAL: &[u16] = &[
    BITS_PER_SAMPLE,
    DESCRIPTION,
    STRIP_OFFSETS,
    STRIP_BYTE_COUNTS,
    COLOR_MAP,
    TILE_OFFSETS,
    TILE_BYTE_COUNTS,
    EXTRA_SAMPLES,
    SAMPLE_FORMAT,
    JPEG_TABLES,
    REFERENCE_BLACK_WHITE,
    PIXEL_SCALE,
    TIEPOINTS,
    MATRIX,
    PROFILE,
    KEYS,
    KEY_NUMBERS,
    KEY_TEXT,
    GDAL_METADATA,
    NODATA,
];

/// Values of the `PhotometricInterpretation` tag, which names the colour space.
pub mod photometric {
    pub const MIN_IS_WHITE: u16 = 0;
    pub const MIN_IS_BLACK: u16 = 1;
    pub const RGB: u16 = 2;
    pub const PALETTE: u16 = 3;
    pub const INKS: u16 = 5;
    pub const Y_CB_CR: u16 = 6;
    pub const CIE_LAB: u16 = 8;
    pub const ICC_LAB: u16 = 9;
    /// The two values for a camera's raw data: behind a colour filter array, and linear.
    pub const SENSOR_DATA: [u16; 2] = [32803, 34892];
}

/// Values of the `SampleFormat` tag.
pub mod sample_format {
    pub const UNSIGNED: u16 = 1;
    pub const SIGNED: u16 = 2;
    pub const FLOAT: u16 = 3;
    pub const UNDEFINED: u16 = 4;
}

/// Values of the `ExtraSamples` tag, which gives the role of each band after the colours.
pub mod extra_sample {
    pub const UNSPECIFIED: u16 = 0;
    pub const PREMULTIPLIED_ALPHA: u16 = 1;
    pub const ALPHA: u16 = 2;
}
