//! The bounds and tags of MD3 models, which a cgame asks its renderer for.

use crate::abi::{Orientation, Vec3};
use crate::md3::{Md3Frame, Md3Header, Md3Tag};
use crate::services::{Served, refused};
use bstr::ByteSlice;
use std::{collections::HashMap, sync::Arc};
use zerocopy::FromBytes;

const MAX_TAG_BYTES: usize = 64 << 20;

/// The format allows no more.
const MAX_FRAMES: usize = 1024;
const MAX_TAGS: usize = 16;

/// The bounds and tags of the MD3 models that a renderer has loaded, by its own handles.
#[derive(Clone, Debug, Default)]
pub struct Models {
    by_handle: Arc<HashMap<i32, Arc<Model>>>,
    tag_bytes: usize,
}

impl Models {
    /// Reads a model's file, and says whether it is a sound MD3. It is the module's fault if the
    /// tags of all its models come to over 64 MiB.
    pub fn load(&mut self, handle: i32, file: &[u8]) -> Served<bool> {
        let Some(model) = Model::parse(file) else {
            return Ok(false);
        };
        self.tag_bytes += size_of_val(&model.tags[..]);
        if self.tag_bytes > MAX_TAG_BYTES {
            return Err(refused(format!(
                "the models' tags are over {MAX_TAG_BYTES} bytes in all"
            )));
        }
        Arc::make_mut(&mut self.by_handle).insert(handle, Arc::new(model));
        Ok(true)
    }

    /// The low and the high corner of a model's box.
    pub fn bounds(&self, handle: i32) -> Option<[Vec3; 2]> {
        let frame = self.by_handle.get(&handle)?.first_frame;
        Some([frame.mins, frame.maxs])
    }

    /// Where a tag is, a `fraction` of the way between two frames. For one that does not exist,
    /// the engines give [`Orientation::UNMOVED`].
    pub fn tag(
        &self,
        handle: i32,
        name: &[u8],
        frames: [i32; 2],
        fraction: f32,
    ) -> Option<Orientation> {
        self.by_handle.get(&handle)?.tag(name, frames, fraction)
    }
}

#[derive(Debug)]
struct Model {
    /// Its bounds are the model's.
    first_frame: Md3Frame,
    frame_count: usize,
    /// All tags for each frame in turn.
    tags: Vec<Md3Tag>,
}

impl Model {
    /// None for a file that is damaged or of another format.
    fn parse(file: &[u8]) -> Option<Self> {
        let header: Md3Header = record(file, 0)?;
        let (frame_count, tag_count) = (header.frame_count as usize, header.tag_count as usize);
        let is_in_range = (1..=MAX_FRAMES).contains(&frame_count) && tag_count <= MAX_TAGS;
        if header.signature != Md3Header::SIGNATURE || !is_in_range {
            return None;
        }
        let tag_bytes = file.get(header.tags_offset as usize..)?;
        let tag = |index| record(tag_bytes, index * size_of::<Md3Tag>());
        Some(Self {
            first_frame: record(file, header.frames_offset as usize)?,
            frame_count,
            tags: (0..frame_count * tag_count)
                .map(tag)
                .collect::<Option<_>>()?,
        })
    }

    fn tag(&self, name: &[u8], frames: [i32; 2], fraction: f32) -> Option<Orientation> {
        let [start, end] = frames.map(|frame| self.tag_in_frame(name, frame));
        let (start, end) = (start?, end?);
        let blend = |from: Vec3, to: Vec3| -> Vec3 {
            std::array::from_fn(|axis| from[axis] * (1.0 - fraction) + to[axis] * fraction)
        };
        Some(Orientation {
            origin: blend(start.origin, end.origin).map(without_nan),
            axis: std::array::from_fn(|row| normalised(blend(start.axis[row], end.axis[row]))),
        })
    }

    /// A frame that is out of range is the nearest one.
    fn tag_in_frame(&self, name: &[u8], frame: i32) -> Option<Orientation> {
        let frame = usize::try_from(frame)
            .unwrap_or(0)
            .min(self.frame_count - 1);
        let per_frame = self.tags.len() / self.frame_count;
        let mut tags = self.tags[frame * per_frame..][..per_frame].iter();
        let found = tags.find(|tag| tag.name.split_str("\0").next() == Some(name));
        found.map(|tag| tag.place)
    }
}

fn record<T: FromBytes>(bytes: &[u8], offset: usize) -> Option<T> {
    let (record, _rest) = T::read_from_prefix(bytes.get(offset..)?).ok()?;
    Some(record)
}

fn normalised(vector @ [x, y, z]: Vec3) -> Vec3 {
    let length = (x * x + y * y + z * z).sqrt();
    vector.map(|part| without_nan(part / length))
}

/// A NaN's bits would depend on the CPU.
fn without_nan(value: f32) -> f32 {
    if value.is_nan() { 0.0 } else { value }
}

#[cfg(test)]
mod tests {
    use super::*;
    use zerocopy::{FromZeros, IntoBytes};

    /// A model whose one tag rises from 6 to 10 in its second frame.
    fn two_frames() -> Vec<u8> {
        let frame_bytes = size_of::<Md3Frame>() as u32;
        let frames_offset = size_of::<Md3Header>() as u32;
        let header = Md3Header {
            signature: Md3Header::SIGNATURE,
            frame_count: 2,
            tag_count: 1,
            frames_offset,
            tags_offset: frames_offset + 2 * frame_bytes,
            ..Md3Header::new_zeroed()
        };
        let tags = [6.0, 10.0].map(|height| {
            let mut tag = Md3Tag::new_zeroed();
            tag.name[..9].copy_from_slice(b"tag_torso");
            tag.place.origin[2] = height;
            tag
        });
        let frames = [Md3Frame::new_zeroed(); 2];
        [header.as_bytes(), frames.as_bytes(), tags.as_bytes()].concat()
    }

    #[test]
    fn a_tag_moves_between_frames() {
        let model = Model::parse(&two_frames()).unwrap();
        let height =
            |frames, fraction| model.tag(b"tag_torso", frames, fraction).unwrap().origin[2];
        assert_eq!(height([0, 1], 0.25), 7.0);
        assert_eq!(height([-5, i32::MAX], 0.25), 7.0);
        assert_eq!(height([0, 1], f32::INFINITY), 0.0);
        assert_eq!(model.tag(b"tag_tors", [0, 0], 0.0), None);
    }

    #[test]
    fn a_file_that_is_cut_short_is_no_model() {
        let file = two_frames();
        assert!((0..file.len()).all(|length| Model::parse(&file[..length]).is_none()));
    }
}
