//! A program as the page sends it.

use crate::offsets::Offsets;
use matrixlang::{
    Analysis, Bundle, CodeFormat, Data, Diagnostics, Error, Import, Inputs, Program, notation_of,
};
use serde_json::{Value, json};
use syntax::{FileId, Span};

pub struct Request<'a> {
    pub bundle: Bundle,
    pub offsets: Offsets,
    /// Such as `lambda=0.5 n=200`.
    inputs: &'a str,
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl<'a> Request<'a> {
    pub fn read(json: &'a Value) -> Request<'a> {
        let import = |(path, contents): (&String, &Value)| Import {
            path: path.clone(),
            identity: path.clone(),
            text: text(contents).into(),
        };
        let imports = json["imports"].as_object().into_iter().flatten().map(import).collect();
        let (name, source) = (text(&json["name"]), text(&json["text"]));
        let bundle =
            Bundle { name: name.into(), text: source.into(), notation: notation_of(name.as_ref()), imports };
        Request { bundle, offsets: Offsets::of(source), inputs: text(&json["inputs"]) }
    }

    /// Assembly has no syntax tree, and so no tokens, parser or analysis.
    pub fn is_assembly(&self) -> bool {
        CodeFormat::of(self.bundle.name.as_ref()) == Some(CodeFormat::Assembly)
    }

    pub fn load(&self) -> Result<(Option<Analysis>, Program), Error> {
        let Bundle { name, text, .. } = &self.bundle;
        if self.is_assembly() {
            return Ok((None, Program::from_code(name, text.as_bytes(), CodeFormat::Assembly)?));
        }
        let analysis = self.bundle.parse().check();
        analysis.lower().map(|program| (Some(analysis), program))
    }

    pub fn inputs(&self, program: &Program) -> Result<Inputs<'static>, Error> {
        let mut inputs = Inputs::new();
        for setting in self.inputs.split([' ', ',']).filter(|setting| !setting.is_empty()) {
            let misread =
                |what| Error::data(format!("write '{setting}' as a name, '=' and {what}, such as n=100"));
            let (name, value) = setting.split_once('=').ok_or_else(|| misread("a number"))?;
            match program.input_element(name) {
                Ok(element) => {
                    inputs.set(name, Data::parse(value, element).ok_or_else(|| misread("a number"))?)
                }
                Err(_) if program.dimensions().any(|dimension| dimension == name) => {
                    inputs.set_size(name, value.parse().map_err(|_| misread("a whole number below 2^32"))?);
                }
                Err(error) => return Err(error),
            }
        }
        Ok(inputs)
    }

    /// The text that the command line would print, and a mark for each diagnostic in the editor's file.
    pub fn report(&self, reports: &[Diagnostics]) -> Value {
        let marks = reports.iter().flat_map(Diagnostics::list).filter_map(|diagnostic| {
            let span: Span = diagnostic.span.filter(|span| span.file == FileId(0))?;
            let details = diagnostic.details.iter().map(|(key, text)| format!("\n{key}: {text}"));
            let help = diagnostic.help.iter().map(|help| format!("\nhelp: {help}"));
            let message = diagnostic.message.clone() + &details.chain(help).collect::<String>();
            let range = self.offsets.range(span.range());
            Some(json!({ "range": range, "severity": diagnostic.severity.to_string(), "message": message }))
        });
        json!({
            "text": reports.iter().map(|report| report.render(false)).collect::<String>(),
            "failed": reports.iter().any(Diagnostics::has_errors),
            "marks": marks.collect::<Value>(),
        })
    }
}
