//! Well-known text as a tree, such as `UNIT["metre",1,AUTHORITY["EPSG","9001"]]`.

use std::fmt;

/// Real systems nest about eight deep.
const DEEPEST: usize = 32;

/// A keyword with its items, or with none a number, a word or a text in its quotes.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Node {
    pub name: String,
    pub items: Vec<Node>,
}

impl Node {
    /// A keyword with its title, and further items.
    pub fn new(name: &str, title: &str, items: impl IntoIterator<Item = Self>) -> Self {
        let title = Self::leaf(format_args!("\"{title}\""));
        Self {
            name: name.into(),
            items: [title].into_iter().chain(items).collect(),
        }
    }

    pub fn leaf(value: impl fmt::Display) -> Self {
        Self {
            name: value.to_string(),
            items: Vec::new(),
        }
    }

    /// The first keyword of the text. ArcGIS may add a vertical system after it.
    pub fn parse(mut text: &str) -> Option<Self> {
        Self::take(&mut text, 0).filter(|node| !node.items.is_empty())
    }

    /// Takes one node off the front of `text`.
    fn take(text: &mut &str, depth: usize) -> Option<Self> {
        let mut is_quoted = false;
        let ends_name = |character: char| {
            is_quoted ^= character == '"';
            !is_quoted && ",[]()".contains(character)
        };
        let (name, rest) = text.split_at(text.find(ends_name)?);
        let mut node = Self::leaf(name.trim());
        *text = rest;
        if !rest.starts_with(['[', '(']) {
            return Some(node);
        }
        if depth == DEEPEST {
            return None;
        }
        while !text.starts_with([']', ')']) {
            *text = text.strip_prefix(['[', '(', ','])?;
            node.items.push(Self::take(text, depth + 1)?);
        }
        *text = text[1..].trim_start();
        Some(node)
    }

    pub fn child(&self, name: &str) -> Option<&Self> {
        self.items.iter().find(|item| item.name == name)
    }

    /// The first node with one of these keywords, at any depth.
    pub fn first_named(&self, names: &[&str]) -> Option<&Self> {
        if names.contains(&&*self.name) {
            return Some(self);
        }
        self.items.iter().find_map(|item| item.first_named(names))
    }

    /// The first item, without its quotes.
    pub fn title(&self) -> &str {
        self.items
            .first()
            .map_or("", |item| item.name.trim_matches('"'))
    }

    /// The number after the title.
    pub fn value(&self) -> Option<f64> {
        self.items.get(1)?.name.parse().ok()
    }

    /// The EPSG code of this node itself, in either version of the syntax.
    pub fn code(&self) -> Option<u16> {
        let authority = self.child("AUTHORITY").or(self.child("ID"))?;
        let code = authority.items.get(1)?.name.trim_matches('"').parse().ok();
        code.filter(|_| authority.title() == "EPSG")
    }

    /// The node with this keyword and code, at any depth.
    pub fn find(&self, name: &str, code: u16) -> Option<&Self> {
        if self.name == name && self.code() == Some(code) {
            return Some(self);
        }
        self.items.iter().find_map(|item| item.find(name, code))
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        let Some((first, others)) = self.items.split_first() else {
            return Ok(());
        };
        write!(f, "[{first}")?;
        for item in others {
            write!(f, ",{item}")?;
        }
        f.write_str("]")
    }
}
