//! Replays the recorded scenarios in both dialects.

use qvm_filesystem::{Checksum, Dialect, Error, Filesystem, PureCheck, Source, Verdict};
use serde_json::{Value, json};

use crate::tree::{Tree, recorded_pak};

struct Replay {
    tree: Tree,
    files: Filesystem,
    feed: i32,
    server_references: (Vec<Checksum>, String),
}

impl Replay {
    fn new(scenario: &Value, dialect: Dialect) -> Self {
        let tree = Tree::new();
        for (path, kind) in scenario["tree"].as_object().unwrap() {
            match kind.as_str().unwrap() {
                "loose" => tree.put(path, format!("// {path}")),
                pak => tree.put(path, recorded_pak(pak)),
            }
        }
        let mut config = tree.config(dialect);
        config.base_game = "q3ut4".into();
        config.game = scenario["fs_game"].as_str().map(Into::into);
        config.parent_game = scenario["fs_basegame"].as_str().map(Into::into);
        let files = Filesystem::mount(config).unwrap();
        Self {
            tree,
            files,
            feed: 0,
            server_references: Default::default(),
        }
    }

    /// The step's result, or null if it has none.
    fn run(&mut self, step: &Value) -> Value {
        let text = |key: &str| step[key].as_str().unwrap();
        let number = |key: &str| step[key].as_i64().unwrap() as i32;
        let checksums = || Checksum::parse_list(text("checksums")).unwrap();
        let files = &mut self.files;
        if step["op"] != "verify" && step["feed"].is_number() {
            self.feed = number("feed");
        }
        match text("op") {
            "restart" => json!(files.restart(self.feed).unwrap()),
            "conditional_restart" => json!(files.conditional_restart(self.feed).unwrap()),
            "set_pure" => json!(files.set_pure_list(&checksums()).unwrap()),
            "clear_references" => json!(files.clear_references()),
            "set_server_references" => {
                self.server_references = (checksums(), text("names").into());
                Value::Null
            }
            "order" => self.order(),
            "open" => describe(files.read_file(text("path"))),
            "probe" => json!(files.probe(text("path"))),
            "list" => {
                let mut buffer = vec![0xee; number("size") as usize];
                let count = files.list(text("dir"), text("ext")).write_to(&mut buffer);
                buffer
                    .split(|&byte| byte == 0)
                    .take(count)
                    .map(String::from_utf8_lossy)
                    .collect()
            }
            "loaded" => self.loaded(),
            "referenced" => {
                let list = files.referenced_paks().unwrap();
                json!({"names": list.names, "checksums": list.checksums})
            }
            "pure_reply" => json!(files.pure_reply().unwrap()),
            "missing" => {
                let (checksums, names) = &self.server_references;
                let (missing, size) = (
                    files.missing_paks(checksums, names),
                    number("size") as usize,
                );
                let (batch, left) = missing.first_batch(size);
                assert_eq!(
                    missing.request(size).ok().as_ref(),
                    left.is_empty().then_some(&batch)
                );
                json!(if step["download"] == true {
                    batch
                } else {
                    missing.to_string()
                })
            }
            "verify" => {
                assert_eq!(number("feed"), self.feed);
                let check = match number("sv_pure") {
                    0 => PureCheck::Off,
                    _ => PureCheck::SinceServerId(number("feed_server_id")),
                };
                json!(match files.check_pure_reply(text("command"), check) {
                    Verdict::Accepted => "accepted",
                    Verdict::Ignored => "ignored",
                    Verdict::Rejected(_) => "dropped",
                })
            }
            other => panic!("unknown step {other}"),
        }
    }

    fn order(&self) -> Value {
        let paths = self.files.sources().map(|source| match source {
            Source::Folder(path) => path,
            Source::Pak(pak) => pak.path(),
        });
        paths
            .map(|path| path.strip_prefix(self.tree.path("")).unwrap().to_str())
            .collect()
    }

    fn loaded(&self) -> Value {
        let list = self.files.loaded_paks().unwrap();
        let pure = self.files.sources().filter_map(|source| match source {
            Source::Folder(_) => None,
            Source::Pak(pak) => Some(format!("{} ", pak.pure_checksum(self.feed))),
        });
        json!({"names": list.names, "checksums": list.checksums, "pure_checksums": pure.collect::<String>()})
    }
}

fn describe(opened: Result<Vec<u8>, Error>) -> Value {
    match opened {
        Ok(bytes) if bytes.len() < 256 => {
            json!({"length": bytes.len(), "text": String::from_utf8(bytes).unwrap()})
        }
        Ok(bytes) => {
            json!({"length": bytes.len(), "crc32": format!("{:08x}", rawzip::crc32(&bytes))})
        }
        Err(Error::NotFound(_) | Error::Refused { .. }) => Value::Null,
        Err(error) => panic!("{error}"),
    }
}

fn replay_all(dialect: Dialect, key: &str) {
    let scenarios: Vec<Value> =
        serde_json::from_str(include_str!("../data/scenarios.json")).unwrap();
    assert_eq!(scenarios.len(), 31);
    for scenario in scenarios {
        let mut replay = Replay::new(&scenario, dialect);
        for step in scenario["steps"].as_array().unwrap() {
            let mut expected = step.get(key).unwrap_or(&step["both"]).clone();
            // The phantom pak's pure checksum needs the CRCs of a retail pak, so it is left out.
            if let Some(Value::String(pure)) = expected.get_mut("pure_checksums")
                && dialect == Dialect::Urt
                && scenario["name"] == "no-pak0"
            {
                pure.truncate(pure.trim_end().rfind(' ').unwrap() + 1);
            }
            assert_eq!(replay.run(step), expected, "{} {step}", scenario["name"]);
        }
    }
}

#[test]
fn q3_scenarios_match() {
    replay_all(Dialect::Q3, "q3");
}

#[test]
fn urt_scenarios_match() {
    replay_all(Dialect::Urt, "urt");
}
