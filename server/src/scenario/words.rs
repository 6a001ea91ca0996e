//! Splits a line into words. Nothing is an escape, as info strings and paths hold backslashes.

const QUOTES: [char; 2] = ['"', '\''];

/// A result whose error says what is wrong with a line.
pub(super) type Parsed<T> = Result<T, String>;

#[derive(Clone, Copy, Debug)]
pub(super) struct Word<'l> {
    pub text: &'l str,
    pub is_quoted: bool,
}

/// What is left of a line.
#[derive(Clone, Copy, Debug)]
pub(super) struct Words<'l>(&'l str);

impl<'l> Words<'l> {
    pub fn new(line: &'l str) -> Self {
        Self(line.trim())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty() || starts_comment(self.0)
    }

    /// The next word, which is to be `what`.
    pub fn word(&mut self, what: &str) -> Parsed<Word<'l>> {
        if self.is_empty() {
            return Err(format!("{what} is missing"));
        }
        let Some(quote) = self.0.chars().next().filter(|it| QUOTES.contains(it)) else {
            let (text, rest) = self
                .0
                .split_once(char::is_whitespace)
                .unwrap_or((self.0, ""));
            self.0 = rest.trim_start();
            return Ok(Word {
                text,
                is_quoted: false,
            });
        };
        let closed = self.0[1..].split_once(quote);
        let (text, rest) = closed.ok_or_else(|| format!("a closing {quote} is missing"))?;
        if rest.starts_with(|next: char| !next.is_whitespace()) {
            return Err(format!(
                "a space must follow the closing {quote}; text that holds one kind of quote goes \
                 in the other kind"
            ));
        }
        self.0 = rest.trim_start();
        Ok(Word {
            text,
            is_quoted: true,
        })
    }

    pub fn text(&mut self, what: &str) -> Parsed<&'l str> {
        Ok(self.word(what)?.text)
    }

    /// Text to look for. Empty text would be found anywhere.
    pub fn sought_text(&mut self) -> Parsed<String> {
        match self.word("the text")? {
            Word { text: "", .. } => Err("the text to look for is empty".into()),
            Word {
                text,
                is_quoted: true,
            } => Ok(text.into()),
            Word { text, .. } => Err(format!(
                "text goes in straight quotes, and `{text}` has none"
            )),
        }
    }

    /// Takes the next word if it is this one.
    pub fn take(&mut self, keyword: &str) -> bool {
        let mut after = *self;
        let next = after.word(keyword);
        let is_next = next.is_ok_and(|it| !it.is_quoted && it.text.eq_ignore_ascii_case(keyword));
        if is_next {
            *self = after;
        }
        is_next
    }

    /// Takes the next word if it is `KEY=VALUE`. The value may be quoted, or empty.
    pub fn pair(&mut self) -> Parsed<Option<(&'l str, &'l str)>> {
        let is_key = |key: &str| !key.is_empty() && !key.contains(char::is_whitespace);
        let pair = self.0.split_once('=').filter(|(key, _)| is_key(key));
        let Some((key, rest)) = pair.filter(|_| !self.is_empty()) else {
            return Ok(None);
        };
        if rest.starts_with(QUOTES) {
            self.0 = rest;
            return Ok(Some((key, self.text("the value")?)));
        }
        let (value, rest) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
        self.0 = rest.trim_start();
        Ok(Some((key, value)))
    }

    /// All up to any comment, as it is. As in the game's commands, only double quotes count.
    pub fn rest(&mut self, what: &str) -> Parsed<&'l str> {
        let line = std::mem::take(&mut self.0);
        let mut end = line.len();
        let (mut is_quoted, mut follows_space) = (false, true);
        for (at, character) in line.char_indices() {
            if !is_quoted && follows_space && starts_comment(&line[at..]) {
                end = at;
                break;
            }
            is_quoted ^= character == '"';
            follows_space = character.is_whitespace();
        }
        match line[..end].trim_end() {
            "" => Err(format!("{what} is missing")),
            text => Ok(text),
        }
    }

    pub fn finish(mut self) -> Parsed<()> {
        match self.rest("") {
            Ok(extra) => Err(format!("`{extra}` does not belong here")),
            Err(_) => Ok(()),
        }
    }
}

/// What a line says.
pub(super) fn without_comment(line: &str) -> &str {
    if line.trim_start().starts_with('#') {
        return "";
    }
    Words::new(line).rest("").unwrap_or_default()
}

/// `#1` is a word, as a player may say it.
fn starts_comment(text: &str) -> bool {
    let after_hash = text.strip_prefix('#');
    text.starts_with("//")
        || after_hash.is_some_and(|it| it.chars().next().is_none_or(char::is_whitespace))
}
