//! Replaces the network in a build without the feature `sam`. Loading fails with a message, so
//! these types never have a value.

use std::sync::Arc;

use image::RgbaImage;

use super::{Answer, Hint, Mask, Model};
use crate::error::{Error, Result};
use crate::progress::Progress;

pub(super) enum Network {}
pub(crate) enum Encoded {}

impl Network {
    pub fn load(_: &Model, _: &Progress) -> Result<Self> {
        Err(Error::option(
            "`model` needs a build with the Cargo feature \"sam\"",
        ))
    }

    pub fn encode(self: Arc<Self>, _: &RgbaImage, _: &Progress) -> Result<Encoded> {
        match *self {}
    }
}

impl Encoded {
    pub fn ask(&self, _: &[Hint], _: Option<&Mask>) -> Answer {
        match *self {}
    }
}
