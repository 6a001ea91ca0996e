//! Reads and answers the queries recorded from the engines. The format is in `data/README.md`.

use std::str::Split;
use std::sync::Arc;

use qvm_collision::{
    Area, Bounds, Contents, Leaf, Map, Model, ModelIndex, Placement, Portals, Shape, Sweep, Trace,
    Vec3,
};

const BOX_HANDLE: i32 = 255;

struct Fields<'a>(Split<'a, char>);

impl<'a> Fields<'a> {
    fn word(&mut self) -> &'a str {
        self.0.next().unwrap()
    }

    fn int(&mut self) -> i32 {
        self.word().parse().unwrap()
    }

    fn area(&mut self) -> Option<Area> {
        self.int().try_into().ok().map(Area)
    }

    fn vector(&mut self) -> Vec3 {
        let mut parts = self.word().split(',');
        std::array::from_fn(|_| {
            f32::from_bits(u32::from_str_radix(parts.next().unwrap(), 16).unwrap())
        })
    }

    fn bounds(&mut self) -> Bounds {
        Bounds::new(self.vector(), self.vector())
    }

    fn placement(&mut self) -> Placement {
        Placement {
            origin: self.vector(),
            angles: self.vector(),
        }
    }

    fn model_and_sweep(&mut self) -> (i32, Sweep) {
        let shape = if self.word() == "capsule" {
            Shape::Capsule
        } else {
            Shape::Box
        };
        let model = self.int();
        let mask = Contents(u32::from_str_radix(self.word(), 16).unwrap());
        (
            model,
            Sweep::ray(self.vector(), self.vector(), mask).with_shape(shape, self.bounds()),
        )
    }
}

fn queries(recording: &str) -> impl Iterator<Item = (&str, &str)> {
    recording
        .lines()
        .filter(|line| !line.starts_with('#'))
        .map(|line| line.split_once(" = ").unwrap())
}

/// The recorded traces against the world model.
pub fn world_sweeps(recording: &str) -> Vec<Sweep> {
    let traces = queries(recording).filter_map(|(query, _)| query.strip_prefix("trace "));
    let parsed = traces.map(|fields| Fields(fields.split(' ')).model_and_sweep());
    parsed
        .filter(|(model, _)| *model == 0)
        .map(|(_, sweep)| sweep)
        .collect()
}

/// Describes each query whose answer differs from the recorded one.
pub fn mismatches(map: Arc<Map>, recording: &str) -> Vec<String> {
    let mut replay = Replay {
        portals: Portals::new(&map),
        map,
        temporary_box: Bounds::default(),
    };
    let differing = queries(recording).filter_map(|(query, expected)| {
        let actual = replay.answer(Fields(query.split(' ')));
        (actual != expected).then(|| format!("{query}\n  expected {expected}\n  actual   {actual}"))
    });
    differing.collect()
}

struct Replay {
    map: Arc<Map>,
    portals: Portals,
    temporary_box: Bounds,
}

impl Replay {
    fn model(&self, handle: i32) -> Model<'_> {
        match handle {
            BOX_HANDLE => Model::from_box(self.temporary_box),
            _ => self.map.model(ModelIndex(handle)).unwrap(),
        }
    }

    fn connected(&self, a: Option<Area>, b: Option<Area>) -> bool {
        a.zip(b).is_some_and(|(a, b)| self.portals.connected(a, b))
    }

    fn answer(&mut self, mut fields: Fields) -> String {
        let map = &self.map;
        match fields.word() {
            "mapinfo" => {
                format!(
                    "{:x} {} {}",
                    map.checksum(),
                    map.model_count(),
                    map.cluster_count()
                )
            }
            "bounds" => {
                let bounds = self.model(fields.int()).bounds();
                format!("{} {}", bits(bounds.mins), bits(bounds.maxs))
            }
            "trace" => {
                let (model, sweep) = fields.model_and_sweep();
                describe(&self.model(model).trace(&sweep))
            }
            "xtrace" => {
                let (model, sweep) = fields.model_and_sweep();
                describe(&self.model(model).trace_placed(&sweep, &fields.placement()))
            }
            "tempbox" => {
                self.temporary_box = fields.bounds();
                BOX_HANDLE.to_string()
            }
            "contents" => format!("{:x}", self.model(fields.int()).contents(fields.vector()).0),
            "xcontents" => format!(
                "{:x}",
                self.model(fields.int())
                    .contents_placed(fields.vector(), &fields.placement())
                    .0
            ),
            "leaf" => {
                let Leaf {
                    index,
                    cluster,
                    area,
                    ..
                } = map.leaf_at(fields.vector());
                format!(
                    "{index} {} {}",
                    cluster.map_or(-1, |n| n.0 as i32),
                    area.map_or(-1, |n| n.0 as i32)
                )
            }
            "boxleafs" => {
                let bounds = fields.bounds();
                let mut list = vec![Leaf::default(); fields.int() as usize];
                let found = map.leaves_in_box(&bounds, &mut list);
                let indices: Vec<_> = list[..found.count]
                    .iter()
                    .map(|leaf| leaf.index.to_string())
                    .collect();
                format!(
                    "{} {} {}",
                    found.last_with_cluster.map_or(0, |leaf| leaf.index),
                    found.count,
                    indices.join(",")
                )
            }
            "pvs" => {
                let (a, b) = (fields.vector(), fields.vector());
                let visible = map.in_pvs(a, b);
                let connected = self.connected(map.leaf_at(a).area, map.leaf_at(b).area);
                format!("{} {}", u8::from(visible && connected), u8::from(visible))
            }
            "portal" => {
                self.portals
                    .adjust(
                        fields.area().unwrap(),
                        fields.area().unwrap(),
                        fields.int() == 1,
                    )
                    .unwrap();
                "ok".to_owned()
            }
            "connected" => u8::from(self.connected(fields.area(), fields.area())).to_string(),
            "areabits" => self
                .portals
                .area_bits(fields.area())
                .map(|byte| format!("{byte:02x}"))
                .collect(),
            other => panic!("unknown query {other}"),
        }
    }
}

fn bits(vector: Vec3) -> String {
    vector.map(|part| format!("{:x}", part.to_bits())).join(",")
}

/// A trace as the recordings write it.
pub fn describe(trace: &Trace) -> String {
    format!(
        "{} {} {:x} {} {} {:x} {} {} {:x} {:x}",
        u8::from(trace.all_solid),
        u8::from(trace.start_solid),
        trace.fraction.to_bits(),
        bits(trace.end),
        bits(trace.plane.normal),
        trace.plane.dist.to_bits(),
        trace.plane.kind,
        trace.plane.sign_bits,
        trace.surface.0,
        trace.contents.0,
    )
}
