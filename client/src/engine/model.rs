//! The bounds and tags of an MD3 model.

use bstr::ByteSlice;
use qvm_server::internal::{Md3Frame, Md3Header, Md3Tag};
use qvm_syscalls::abi::{Orientation, Vec3};
use zerocopy::FromBytes;

/// The format allows no more.
const MAX_FRAMES: usize = 1024;
const MAX_TAGS: usize = 16;

/// Where a tag that does not exist is.
pub const UNMOVED: Orientation = Orientation {
    origin: [0.0; 3],
    axis: [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]],
};

pub struct Model {
    /// Its bounds are the model's.
    pub first_frame: Md3Frame,
    frame_count: usize,
    /// All tags for each frame in turn.
    tags: Vec<Md3Tag>,
}

impl Model {
    /// None for a file that is damaged or of another format.
    pub fn parse(file: &[u8]) -> Option<Self> {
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

    pub fn size(&self) -> usize {
        size_of_val(&self.tags[..])
    }

    /// Where a tag is, a `fraction` of the way between two frames.
    pub fn tag(&self, name: &[u8], frames: [i32; 2], fraction: f32) -> Option<Orientation> {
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
    use zerocopy::IntoBytes;

    /// A model whose one tag rises from 6 to 10 in its second frame.
    fn two_frames() -> Vec<u8> {
        let stand_in = crate::stand_ins::for_client(qvm_server::internal::Family::UrbanTerror);
        let file = stand_in("models/players/a/lower_3.md3").unwrap();
        let mut header: Md3Header = record(&file, 0).unwrap();
        let mut tag: Md3Tag = record(&file, header.tags_offset as usize).unwrap();
        header.frame_count = 2;
        tag.place.origin[2] = 10.0;
        let frame_and_tag = &file[size_of::<Md3Header>()..header.surfaces_offset as usize];
        [header.as_bytes(), frame_and_tag, tag.as_bytes()].concat()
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
