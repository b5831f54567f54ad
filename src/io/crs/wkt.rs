//! Parses and prints well-known text (WKT), such as `UNIT["metre",1,AUTHORITY["EPSG","9001"]]`, as
//! a tree.

use std::fmt;

/// The deepest nesting of brackets in well-known text that is parsed, which keeps the parser from
/// overflowing the stack. Real coordinate systems nest about eight deep.
const DEEPEST: usize = 32;

/// A node of well-known text: a keyword with its bracketed items, or a leaf with no items. A leaf's
/// `name` is a number, a bare word, or a string with its quotes.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Node {
    pub name: String,
    pub items: Vec<Node>,
}

impl Node {
    /// Creates the node `name["title", items…]`.
    pub fn new(name: &str, title: &str, items: impl IntoIterator<Item = Self>) -> Self {
        let title = Self::leaf(format_args!("\"{title}\""));
        Self {
            name: name.into(),
            items: [title].into_iter().chain(items).collect(),
        }
    }

    /// Creates a node of well-known text that has no bracketed items, such as a number, and that
    /// prints as `value`.
    pub fn leaf(value: impl fmt::Display) -> Self {
        Self {
            name: value.to_string(),
            items: Vec::new(),
        }
    }

    /// Parses the first keyword of well-known `text` with its bracketed items. The rest is ignored,
    /// since ArcGIS may add a vertical coordinate system there.
    pub fn parse(mut text: &str) -> Option<Self> {
        Self::take(&mut text, 0).filter(|node| !node.items.is_empty())
    }

    /// Parses one node from the front of `text`, and advances `text` past it. `depth` is the number
    /// of nodes around it.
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

    /// Returns the first of this node's own items that has the keyword `name`.
    pub fn child(&self, name: &str) -> Option<&Self> {
        self.items.iter().find(|item| item.name == name)
    }

    /// Searches this node and its descendants, depth first, for one whose keyword is among `names`.
    pub fn first_named(&self, names: &[&str]) -> Option<&Self> {
        if names.contains(&&*self.name) {
            return Some(self);
        }
        self.items.iter().find_map(|item| item.first_named(names))
    }

    /// Returns the node's first item without its quotes, such as `metre` in `UNIT["metre",1]`.
    pub fn title(&self) -> &str {
        self.items
            .first()
            .map_or("", |item| item.name.trim_matches('"'))
    }

    /// Returns the node's second item as a number, such as 1 in `UNIT["metre",1]`.
    pub fn value(&self) -> Option<f64> {
        self.items.get(1)?.name.parse().ok()
    }

    /// Returns the node's own EPSG code, from `AUTHORITY` in WKT 1 or `ID` in WKT 2.
    pub fn code(&self) -> Option<u16> {
        let authority = self.child("AUTHORITY").or(self.child("ID"))?;
        let code = authority.items.get(1)?.name.trim_matches('"').parse().ok();
        code.filter(|_| authority.title() == "EPSG")
    }

    /// Searches this node and its descendants for one with the keyword `name` and this EPSG `code`.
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
