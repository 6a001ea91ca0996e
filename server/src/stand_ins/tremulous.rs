//! The files in which Tremulous, since its Gameplay Preview, keeps the size of each class and
//! building. Here all classes are of one size, and so are all buildings.

const CLASS: &str = "\
name Stand-in\nmodel stand_in\nskin default\nhud stand_in\nmodelScale 1\nshadowScale 1
mins -15 -15 -24\nmaxs 15 15 32\ncrouchMaxs 15 15 16\ndeadMins -15 -15 -4\ndeadMaxs 15 15 4
viewheight 26\ncrouchViewheight 12\nzOffset 0\nshoulderOffsets 0 0 0
";

const BUILDING: &str = "\
model 0 models/buildables/stand_in.md3\nmodelScale 1\nmins -15 -15 -15\nmaxs 15 15 15\nzOffset 0
";

pub fn file(name: &str) -> Option<Vec<u8>> {
    let (folder, _) = name.strip_suffix(".cfg")?.rsplit_once('/')?;
    match folder {
        "configs/classes" => Some(CLASS.into()),
        "configs/buildables" => Some(BUILDING.into()),
        _ => None,
    }
}
