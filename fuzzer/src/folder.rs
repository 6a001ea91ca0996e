//! The corpus and the findings on disk. Each file is a scenario, and is written whole or not at all.

use crate::case::{self, Case, Line};
use crate::symptom::{Kind, Symptom};
use crate::{Error, Finding, Target};
use qvm_server::scenario::{Mistake, Scenario};
use qvm_tools::printable;
use sha2::{Digest, Sha256};
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};
use std::{fs, iter};

const EXTENSION: &str = "scenario";
/// A finding shows this many frames, and so many characters of each line of its comment.
const MAX_FRAMES: usize = 16;
const MAX_COMMENT: usize = 400;

pub(crate) struct Folder {
    corpus: PathBuf,
    findings: PathBuf,
}

fn unusable(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::Folder {
        path: path.into(),
        cause,
    }
}

fn text_of(lines: &[Line]) -> String {
    lines.join("\n") + "\n"
}

/// Names come of contents, so that folders merge by copying.
fn digest(case: &[Line]) -> String {
    let digest = Sha256::digest(text_of(case));
    digest[..8]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

impl Folder {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let (corpus, findings) = (path.join("corpus"), path.join("findings"));
        for folder in [&corpus, &findings] {
            fs::create_dir_all(folder).map_err(unusable(folder))?;
        }
        Ok(Self { corpus, findings })
    }

    /// The shortest come first.
    pub fn read_corpus(&self, mistakes: &mut Vec<Mistake>) -> Result<Vec<Case>, Error> {
        read(&self.corpus, mistakes)
    }

    pub fn read_findings(&self, mistakes: &mut Vec<Mistake>) -> Result<Vec<Case>, Error> {
        read(&self.findings, mistakes)
    }

    fn path_of(&self, case: &[Line]) -> PathBuf {
        self.corpus.join(digest(case)).with_extension(EXTENSION)
    }

    pub fn has_case(&self, case: &[Line]) -> bool {
        self.path_of(case).exists()
    }

    pub fn add_case(&self, case: &[Line]) -> Result<(), Error> {
        if self.has_case(case) {
            return Ok(());
        }
        write(&self.corpus, &self.path_of(case), &text_of(case))
    }

    /// A step that uses up `fuel` has hung.
    pub fn add_finding(
        &self,
        target: &Target,
        symptom: &Symptom,
        case: &[Line],
        fuel: u64,
    ) -> Result<Finding, Error> {
        let (kind, culprit) = (symptom.signature.kind, symptom.signature.culprit);
        let name = format!("{kind}-{culprit}-{}.{EXTENSION}", &digest(case)[..6]);
        let frames = symptom.backtrace.frames().iter().take(MAX_FRAMES);
        let finding = Finding {
            kind: kind.to_string(),
            message: symptom.message.clone(),
            backtrace: frames.map(|&frame| target.symbols.place(frame)).collect(),
            steps: case.iter().map(Line::to_string).collect(),
            file: self.findings.join(&name),
        };

        let headline = format!("{kind}: {}", finding.message);
        let places = finding
            .backtrace
            .iter()
            .map(|place| format!("  in {place}"));
        let command = format!("qvm test {name} --sanitize{}", target.test_options);
        let comments = iter::once(headline).chain(places).chain([command]);
        let mut lines = Vec::from_iter(comments.map(|text| comment(&text)));
        lines.extend(setup(target));
        if kind == Kind::Hang {
            // That is still plenty, and keeps the sanitizer for less long.
            let fuel = (fuel / 4).min(u32::MAX.into());
            lines.push(format!("fuel {fuel}").into());
        }
        let text = format!("{}\n{}", text_of(&lines), text_of(case));
        write(&self.findings, &finding.file, &text)?;
        Ok(finding)
    }
}

fn comment(text: &str) -> Line {
    let text = printable(text.as_bytes())
        .to_string()
        .replace(['\n', '\r'], " ");
    format!("# {}", &text[..text.floor_char_boundary(MAX_COMMENT)]).into()
}

/// The lines that give a scenario the target's module, map and cvars.
fn setup(target: &Target) -> Vec<Line> {
    let whole = |path: &Path| {
        path::absolute(path)
            .unwrap_or(path.into())
            .display()
            .to_string()
    };
    let mut lines = Vec::new();
    if let Some(path) = &target.path {
        lines.push(format!("module {}", case::quoted(&whole(path))).into());
    }
    if let Some(map) = &target.options.map {
        let is_file = Path::new(map).is_file();
        let map = if is_file {
            whole(map.as_ref())
        } else {
            map.clone()
        };
        lines.push(format!("map {}", case::quoted(&map)).into());
    }
    let cvars = target.options.cvars.iter();
    lines.extend(cvars.map(|(cvar, value)| case::setting(cvar, value)));
    lines
}

fn read(folder: &Path, mistakes: &mut Vec<Mistake>) -> Result<Vec<Case>, Error> {
    let mut cases: Vec<Case> = Vec::new();
    for entry in fs::read_dir(folder).map_err(unusable(folder))? {
        let path = entry.map_err(unusable(folder))?.path();
        if path
            .extension()
            .is_some_and(|it| it.eq_ignore_ascii_case(EXTENSION))
        {
            match Scenario::open(&path) {
                Ok(scenario) => cases.push(scenario.actions().map(Line::from).collect()),
                Err(mistake) => mistakes.push(mistake),
            }
        }
    }
    cases.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
    Ok(cases)
}

fn write(folder: &Path, path: &Path, text: &str) -> Result<(), Error> {
    let create = |draft: &Path| fs::File::create_new(draft);
    let draft = tempfile::Builder::new().make_in(folder, create);
    let mut draft = draft.map_err(unusable(folder))?;
    draft.write_all(text.as_bytes()).map_err(unusable(path))?;
    let kept = draft.persist(path).map_err(|failure| failure.error);
    kept.map(drop).map_err(unusable(path))
}
