//! Calls from JavaScript that carry more than a few numbers. `src/messages.ts` is the other side.
//!
//! A request and its reply are each a run of fields, which both sides take in the same order. A field is a 32-bit
//! number, or a length and so many bytes, padded to a multiple of four.
// `wasm-bindgen` would make everyone who builds the package install its command, at the lock file's exact version.

use kinerig::{Diagnostic, Result};

#[link(wasm_import_module = "kinerig")]
unsafe extern "C" {
    /// Copies the request to `to`.
    fn read_request(to: *mut u8);
    /// Takes a copy of the reply.
    fn take_reply(bytes: *const u8, length: usize);
    /// Takes the message of a panic, which is about to trap.
    fn note_panic(text: *const u8, length: usize);
}

/// JavaScript calls it once, before anything else.
#[unsafe(no_mangle)]
pub extern "C" fn start() {
    std::panic::set_hook(Box::new(|panic| {
        let text = panic.to_string();
        // SAFETY: JavaScript only reads the bytes, during the call.
        unsafe { note_panic(text.as_ptr(), text.len()) };
    }));
}

/// Answers the request of `length` bytes. The reply has the fields that `answer` writes, and before them the
/// diagnostics of its error, of which there are none if it succeeds.
pub fn serve(length: usize, answer: &mut dyn FnMut(&mut Request<'_>, &mut Reply) -> Result<()>) {
    let mut words = Vec::<u32>::new();
    let mut fields = Reply::default();
    let outcome = if words.try_reserve_exact(length / 4).is_ok() {
        words.resize(length / 4, 0);
        // SAFETY: the request has `length` bytes, which is a multiple of four.
        unsafe { read_request(words.as_mut_ptr().cast()) };
        answer(&mut Request(&words), &mut fields)
    } else {
        Err(Diagnostic::error("the files do not fit in WebAssembly's memory").into())
    };
    drop(words);
    let mut reply = Reply::default();
    reply.diagnostics(outcome.as_ref().err().map_or(&[], |error| error.diagnostics()));
    reply.0.extend_from_slice(&fields.0);
    // SAFETY: JavaScript only reads the bytes, during the call.
    unsafe { take_reply(reply.0.as_ptr(), reply.0.len()) };
}

/// The fields of a request that have not been read. Reading past its end is a fault of the package, and panics.
pub struct Request<'a>(&'a [u32]);

impl<'a> Request<'a> {
    pub fn number(&mut self) -> usize {
        let number = self.0[0];
        self.0 = &self.0[1..];
        number as usize
    }

    pub fn flag(&mut self) -> bool {
        self.number() != 0
    }

    pub fn float(&mut self) -> f32 {
        f32::from_bits(self.number() as u32)
    }

    pub fn bytes(&mut self) -> &'a [u8] {
        let length = self.number();
        let (words, rest) = self.0.split_at(length.div_ceil(4));
        self.0 = rest;
        &bytemuck::cast_slice(words)[..length]
    }

    pub fn floats(&mut self) -> &'a [f32] {
        bytemuck::cast_slice(self.bytes())
    }

    pub fn text(&mut self) -> &'a str {
        str::from_utf8(self.bytes()).expect("JavaScript encodes text as UTF-8")
    }
}

/// The fields of a reply so far.
#[derive(Default)]
pub struct Reply(Vec<u8>);

impl Reply {
    pub fn number(&mut self, number: usize) {
        self.0.extend_from_slice(&(number as u32).to_le_bytes());
    }

    /// Written as one more than the index, so that 0 is none.
    pub fn index(&mut self, index: Option<usize>) {
        self.number(index.map_or(0, |index| index + 1));
    }

    pub fn flag(&mut self, flag: bool) {
        self.number(flag.into());
    }

    pub fn bytes(&mut self, bytes: &[u8]) {
        self.number(bytes.len());
        self.0.extend_from_slice(bytes);
        self.0.resize(self.0.len().next_multiple_of(4), 0);
    }

    pub fn floats(&mut self, floats: &[f32]) {
        self.bytes(bytemuck::cast_slice(floats));
    }

    pub fn text(&mut self, text: &str) {
        self.bytes(text.as_bytes());
    }

    pub fn texts(&mut self, texts: &mut dyn Iterator<Item = &str>) {
        let start = self.0.len();
        let mut count = 0_u32;
        self.number(0);
        for text in texts {
            self.text(text);
            count += 1;
        }
        self.0[start..][..4].copy_from_slice(&count.to_le_bytes());
    }

    pub fn strings(&mut self, strings: &[String]) {
        self.texts(&mut strings.iter().map(String::as_str));
    }

    /// Hands a value to JavaScript, which passes its address to later calls, and last to the one that frees it.
    pub fn handle<T>(&mut self, value: T) {
        self.number(Box::into_raw(Box::new(value)).expose_provenance());
    }

    pub fn diagnostics(&mut self, diagnostics: &[Diagnostic]) {
        self.number(diagnostics.len());
        for diagnostic in diagnostics {
            let place = diagnostic.place.as_deref();
            self.flag(diagnostic.is_error());
            self.text(&diagnostic.message);
            self.text(place.map_or("", |place| &place.file));
            self.number(place.map_or(0, |place| place.line));
            self.number(place.map_or(0, |place| place.column));
            self.strings(&diagnostic.notes);
            self.text(diagnostic.help.as_deref().unwrap_or_default());
            self.text(&diagnostic.to_string());
        }
    }
}

/// The text of the file at `path`, without a byte-order mark.
pub fn utf8<'a>(path: &str, bytes: &'a [u8]) -> Result<&'a str> {
    let text = str::from_utf8(bytes).map_err(|_| Diagnostic::error("the file is not text in UTF-8").in_file(path))?;
    Ok(text.trim_start_matches('\u{feff}'))
}
