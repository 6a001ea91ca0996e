//! Draws a match from above.

use super::tally::{Mark, Tally};
use crate::userinfo;
use crate::{Error, level::Level};
use qvm_syscalls::abi::Vec3;
use svg::Document;
use svg::node::element::path::Data;
use svg::node::element::{Group, Path, Rectangle, SVG, Text};

/// Sizes in pixels.
const MAP_SIZE: f32 = 900.0;
const MARGIN: f32 = 24.0;
const TITLE_HEIGHT: f32 = 56.0;
const LEGEND_WIDTH: f32 = 250.0;
const ROW_HEIGHT: f32 = 22.0;
const CROSS: f32 = 5.0;

/// How far beyond the players' paths floors are shown. Skyboxes have floors too, far away.
const SURROUNDINGS: f32 = 768.0;

/// A floor this far above every path is a roof, which would hide them.
const HEADROOM: f32 = 64.0;

const BACKGROUND: &str = "#14171c";
const INK: &str = "#e8eaed";

/// The box around some points.
#[derive(Clone, Copy)]
struct Extent {
    low: Vec3,
    high: Vec3,
}

impl Extent {
    fn around<'a>(points: impl IntoIterator<Item = &'a Vec3>) -> Option<Self> {
        points
            .into_iter()
            .map(|&point| Self {
                low: point,
                high: point,
            })
            .reduce(|a, b| Self {
                low: std::array::from_fn(|axis| a.low[axis].min(b.low[axis])),
                high: std::array::from_fn(|axis| a.high[axis].max(b.high[axis])),
            })
    }

    fn size(&self, axis: usize) -> f32 {
        (self.high[axis] - self.low[axis]).max(1.0)
    }

    /// The part of it that is near `paths`, seen from above.
    fn near(mut self, paths: &Self) -> Self {
        for axis in 0..2 {
            self.low[axis] = self.low[axis].max(paths.low[axis] - SURROUNDINGS);
            self.high[axis] = self.high[axis].min(paths.high[axis] + SURROUNDINGS);
        }
        self
    }

    /// A point's place in a picture of this box, with north up, to a tenth of a pixel.
    fn pixel(&self, point: Vec3) -> (f32, f32) {
        let tenths = 10.0 * MAP_SIZE / self.size(0).max(self.size(1));
        let rounded = |length: f32| ((length * tenths) as i32) as f32 / 10.0;
        (
            rounded(point[0] - self.low[0]),
            rounded(self.high[1] - point[1]),
        )
    }

    fn line(&self, data: Data, points: &[Vec3]) -> Data {
        let Some((first, rest)) = points.split_first() else {
            return data;
        };
        let start = data.move_to(self.pixel(*first));
        rest.iter()
            .fold(start, |data, point| data.line_to(self.pixel(*point)))
    }
}

pub(super) fn draw(level: &Level, tally: &Tally) -> Result<String, Error> {
    let mut floors = level.map.floors().map_err(|cause| Error::BadMap {
        name: level.name.clone(),
        cause,
    })?;
    let paths = Extent::around(
        tally
            .records
            .iter()
            .flat_map(|record| &record.path)
            .flatten(),
    );
    if let Some(paths) = paths {
        floors.retain(|floor| {
            floor
                .iter()
                .any(|corner| corner[2] < paths.high[2] + HEADROOM)
        });
    }
    let whole = Extent::around(floors.iter().flatten()).or(paths);
    let whole = whole.unwrap_or(Extent {
        low: [0.0; 3],
        high: [1.0; 3],
    });
    let view = paths.map_or(whole, |paths| whole.near(&paths));
    let (width, height) = view.pixel([view.high[0], view.low[1], 0.0]);
    let (width, height) = (width.clamp(1.0, MAP_SIZE), height.clamp(1.0, MAP_SIZE));

    let map = SVG::new()
        .set("x", MARGIN)
        .set("y", TITLE_HEIGHT)
        .set("width", width)
        .set("height", height)
        .add(draw_floors(&view, &floors))
        .add(draw_paths(&view, tally))
        .add(draw_marks(&view, &tally.marks));
    let legend_height = ROW_HEIGHT * (tally.records.len() + 3) as f32;
    let page = (
        width + LEGEND_WIDTH + 3.0 * MARGIN,
        TITLE_HEIGHT + height.max(legend_height) + MARGIN,
    );
    let title = format!("{}: {} kills", level.name.escape_debug(), tally.kills);
    let document = Document::new()
        .set("viewBox", (0.0, 0.0, page.0, page.1))
        .set("width", page.0)
        .set("height", page.1)
        .set("font-family", "sans-serif")
        .set("font-size", 14)
        .set("fill", INK)
        .add(
            Rectangle::new()
                .set("width", page.0)
                .set("height", page.1)
                .set("fill", BACKGROUND),
        )
        .add(
            Text::new(title)
                .set("x", MARGIN)
                .set("y", 36)
                .set("font-size", 22),
        )
        .add(map)
        .add(draw_legend(tally).set(
            "transform",
            format!("translate({} {TITLE_HEIGHT})", width + 2.0 * MARGIN),
        ));
    Ok(format!("{document}\n"))
}

/// Shades by rank of height, so that one deep pit does not make the rest alike.
fn draw_floors(view: &Extent, floors: &[Vec<Vec3>]) -> Group {
    let height = |floor: &Vec<Vec3>| {
        (floor.iter().map(|c| c[2]).sum::<f32>() / floor.len() as f32 / 16.0) as i32
    };
    let mut heights: Vec<_> = floors.iter().map(height).collect();
    heights.sort_unstable();
    heights.dedup();
    floors.iter().fold(
        Group::new().set("id", "floors").set("stroke-width", 0.6),
        |group, floor| {
            let grey =
                44 + 72 * heights.partition_point(|&other| other < height(floor)) / heights.len();
            let shade = format!("rgb({grey},{},{})", grey + 4, grey + 12);
            let outline = view.line(Data::new(), floor).close();
            group.add(
                Path::new()
                    .set("d", outline)
                    .set("fill", &*shade)
                    .set("stroke", shade),
            )
        },
    )
}

fn draw_paths(view: &Extent, tally: &Tally) -> Group {
    let group = Group::new()
        .set("id", "paths")
        .set("fill", "none")
        .set("stroke-linejoin", "round");
    let group = group.set("stroke-width", 1.4).set("stroke-opacity", 0.8);
    tally
        .records
        .iter()
        .enumerate()
        .fold(group, |group, (slot, record)| {
            let data = record
                .path
                .iter()
                .fold(Data::new(), |data, stretch| view.line(data, stretch));
            group.add(Path::new().set("d", data).set("stroke", colour(slot)))
        })
}

fn draw_marks(view: &Extent, marks: &[Mark]) -> Group {
    marks.iter().fold(
        Group::new().set("id", "kills").set("fill", "none"),
        |mut group, mark| {
            if let Some((_, from)) = mark.killer {
                let shot = Path::new().set("d", view.line(Data::new(), &[from, mark.victim]));
                group = group.add(shot.set("stroke", INK).set("stroke-dasharray", "2 4"));
            }
            let (x, y) = view.pixel(mark.victim);
            let rising = Data::new()
                .move_to((x - CROSS, y + CROSS))
                .line_to((x + CROSS, y - CROSS));
            let cross = rising
                .move_to((x - CROSS, y - CROSS))
                .line_to((x + CROSS, y + CROSS));
            let cross = Path::new().set("d", cross).set("stroke-linecap", "round");
            let killer = mark.killer.map_or(INK.into(), |(slot, _)| colour(slot));
            group
                .add(
                    cross
                        .clone()
                        .set("stroke", BACKGROUND)
                        .set("stroke-width", 7),
                )
                .add(cross.set("stroke", killer).set("stroke-width", 3))
        },
    )
}

fn draw_legend(tally: &Tally) -> Group {
    let players = tally.records.iter().enumerate().map(|(slot, record)| {
        (
            format!(
                "{}: {} kills, {} deaths",
                userinfo::name(slot),
                record.kills,
                record.deaths
            ),
            colour(slot),
        )
    });
    let notes = [
        "× a death, in the killer's colour",
        "··· from where the killer stood",
        "Lighter floors are higher",
    ];
    let rows = players.chain(notes.map(|note| (note.into(), INK.into())));
    (1u16..)
        .zip(rows)
        .fold(Group::new(), |group, (row, (text, colour))| {
            group.add(
                Text::new(text)
                    .set("y", ROW_HEIGHT * f32::from(row) - 8.0)
                    .set("fill", colour),
            )
        })
}

/// Steps of the golden angle keep any number of hues apart.
fn colour(slot: usize) -> String {
    format!(
        "hsl({},85%,{}%)",
        slot * 1375 / 10 % 360,
        [62, 72, 55][slot % 3]
    )
}
