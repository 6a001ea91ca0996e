//! Lays out a dialect's structs, and finds how they differ from those of [`abi`].

use super::error::Mistake;
use super::file::File;
use super::outline::{Outline, StructKey, StructOutline};
use super::syntax::{FieldLine, MOST_BYTES};
use crate::abi;
use crate::layout::{Conversion, Element, Layout, Member, Scalar};
use std::collections::BTreeMap;
use std::sync::Arc;

type Layouts = BTreeMap<StructKey, Arc<Layout>>;

#[derive(Debug)]
pub(super) struct Structs {
    layouts: Layouts,
    /// One for each struct of [`abi`] that the dialect lays out differently, with its C name.
    conversions: Vec<(&'static str, Arc<Conversion>)>,
}

impl Structs {
    /// `file` says where a mistake was written.
    pub fn new(outline: &Outline, file: &File) -> Result<Self, Mistake> {
        let mut theirs = Planner::new(&outline.structs, file);
        for structure in outline.structs.values() {
            theirs.layout(structure)?;
        }

        let no_outlines = BTreeMap::new();
        let mut ours = Planner::new(&no_outlines, file);
        let mut conversions = Vec::new();
        for declaration in abi::declarations() {
            let key = StructKey::new(declaration.name);
            let declared = StructOutline::declared(declaration);
            let their_layout = &theirs.done[&key];
            if declared.opaque_size().is_some() && their_layout.field("bytes").is_none() {
                let (name, first) = (declared.name, &outline.structs[&key].fields[0]);
                let cause = format!("the services know only the size of {name}: give it `size`");
                return Err(file.blame_field(name, first, cause));
            }
            // Each declaration comes after those that it contains.
            let our_layout = Arc::new(ours.lay_out(&declared)?);
            let conversion = Conversion::between(&our_layout, their_layout);
            if !conversion.is_identity() {
                conversions.push((declaration.name, Arc::new(conversion)));
            }
            ours.done.insert(key, our_layout);
        }
        Ok(Self {
            layouts: theirs.done,
            conversions,
        })
    }

    pub fn layout(&self, name: &str) -> Option<&Layout> {
        self.layouts.get(&StructKey::new(name)).map(|it| &**it)
    }

    /// The conversion for the struct of [`abi`] with this C name, if it needs one.
    pub fn conversion(&self, name: &str) -> Option<&Arc<Conversion>> {
        let found = self.conversions.iter().find(|(known, _)| *known == name);
        found.map(|(_, conversion)| conversion)
    }
}

/// Lays out structs as a C compiler would, each once.
struct Planner<'a> {
    outlines: &'a BTreeMap<StructKey, StructOutline>,
    file: &'a File,
    done: Layouts,
    /// The structs that wait for the present one, and itself.
    open: Vec<&'static str>,
}

impl<'a> Planner<'a> {
    fn new(outlines: &'a BTreeMap<StructKey, StructOutline>, file: &'a File) -> Self {
        Self {
            outlines,
            file,
            done: Layouts::new(),
            open: Vec::new(),
        }
    }

    fn layout(&mut self, structure: &StructOutline) -> Result<Arc<Layout>, Mistake> {
        let key = StructKey::new(structure.name);
        if let Some(layout) = self.done.get(&key) {
            return Ok(Arc::clone(layout));
        }
        self.open.push(structure.name);
        let layout = Arc::new(self.lay_out(structure)?);
        self.open.pop();
        self.done.insert(key, Arc::clone(&layout));
        Ok(layout)
    }

    fn lay_out(&mut self, structure: &StructOutline) -> Result<Layout, Mistake> {
        let name = structure.name;
        let mut members = Vec::new();
        let mut end: usize = 0;
        let mut alignment = 1;
        for field in &structure.fields {
            let element = self.element(name, field)?;
            let offset = end.next_multiple_of(element.alignment());
            end = offset.saturating_add(field.count.saturating_mul(element.size()));
            if end > MOST_BYTES {
                let cause = format!("{} makes {name} over {MOST_BYTES} bytes", field.name);
                return Err(self.file.blame_field(name, field, cause));
            }
            alignment = alignment.max(element.alignment());
            members.push(Member {
                name: field.name,
                offset,
                element,
                count: field.count,
            });
        }
        Ok(Layout {
            name,
            size: end.next_multiple_of(alignment),
            alignment,
            members,
        })
    }

    fn element(&mut self, owner: &str, field: &FieldLine) -> Result<Element, Mistake> {
        if let Some(scalar) = Scalar::named(field.element) {
            return Ok(Element::Scalar(scalar));
        }
        let key = StructKey::new(field.element);
        if let Some(layout) = self.done.get(&key) {
            return Ok(Element::Struct(Arc::clone(layout)));
        }
        let cause = match self.outlines.get(&key) {
            Some(inner) if self.open.contains(&inner.name) => {
                format!("{} contains itself", inner.name)
            }
            Some(inner) => return self.layout(inner).map(Element::Struct),
            None => format!(
                "{} is not i8, u8, char, i16, u16, i32, f32, vec3 or a struct",
                field.element
            ),
        };
        Err(self.file.blame_field(owner, field, cause))
    }
}
