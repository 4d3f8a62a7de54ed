//! The code for one set of shapes, and the way of a call's values through it.
//!
//! A warm call of a small program takes a fraction of a microsecond, so all that it needs is looked up ahead.

use crate::ffi::{Object, Outcome, Stdout, check_signals, watching_ctrl_c, without_gil};
use crate::values::{Room, Value, nested};
use matrixlang::{Error, Executable, Parts, Plan};
use smallvec::SmallVec;
use std::sync::atomic::{AtomicBool, Ordering};

pub struct Compiled {
    executable: Executable,
    /// For each parameter of the executable, its position among the values of a call.
    sources: Vec<Option<usize>>,
    /// How the outputs make up a function's result. A program's are a dict.
    result: Option<Parts>,
    is_brief: bool,
}

impl Compiled {
    /// `names` has the input that each value of a call is for.
    pub fn new(plan: &Plan, names: &[Option<&str>], result: Option<Parts>) -> Result<Compiled, Error> {
        let executable = plan.compile()?;
        let sources =
            executable.parameters().map(|wanted| names.iter().position(|&name| name == Some(wanted)));
        Ok(Compiled { sources: sources.collect(), executable, result, is_brief: plan.is_brief() })
    }

    /// `names` is the tuple of a program's outputs.
    pub fn call(&self, values: &[Value], names: Option<&Object>) -> Outcome<Object> {
        let mut rooms = SmallVec::<[Room; 4]>::new();
        for position in 0..self.executable.results().len() {
            rooms.push(Room::new(&self.executable, position)?);
        }
        self.run(values, &mut rooms)?;
        let results = rooms.drain(..).zip(self.executable.results());
        let mut results = results.map(|(room, layout)| room.into_python(layout.element, &self.executable));
        if let Some(parts) = &self.result {
            return nested(parts, &mut results);
        }
        let dict = Object::dict()?;
        for (name, result) in names.map(Object::parts).transpose()?.into_iter().flatten().zip(results) {
            dict.set_item(&name?, &result?)?;
        }
        Ok(dict)
    }

    fn run(&self, values: &[Value], rooms: &mut [Room]) -> Outcome<()> {
        let (mut data, mut outputs) = (SmallVec::<[_; 8]>::new(), SmallVec::<[_; 8]>::new());
        self.sources.iter().for_each(|source| data.push(source.map(|position| values[position].data())));
        rooms.iter_mut().for_each(|room| outputs.push(room.bytes()));
        let mut out = Stdout::default();
        if self.is_brief {
            let outcome = self.executable.run_into(&data, &mut outputs, &mut out, &AtomicBool::new(false));
            out.finish()?;
            return Ok(outcome?);
        }
        loop {
            let (outcome, is_interrupted) = watching_ctrl_c(|interrupt: &AtomicBool| -> Outcome<_> {
                check_signals()?;
                let outcome =
                    without_gil(|| self.executable.run_into(&data, &mut outputs, &mut out, interrupt));
                Ok((outcome, interrupt.load(Ordering::SeqCst)))
            })?;
            out.finish()?;
            // Python's handler usually raises. If it returns instead, the run has to start again.
            if outcome.is_ok() || !is_interrupted {
                return Ok(outcome?);
            }
            check_signals()?;
        }
    }
}
