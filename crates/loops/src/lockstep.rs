//! Runs a `build`'s formula for several neighbouring indices at once, one in each lane.
//!
//! Takes the formula as scalar code. Loops run in step, and a branch on reals runs both sides under a mask.
//! Wherever the lanes would part otherwise, or a check fails, the vector code gives up, and the scalar code
//! does those elements again: it only writes its own results.

use crate::code::{Address, BlockId, BufferId, Expr, Home, Stmt, Var, VarKind};
use crate::formula::library_function;
use crate::lanes::Varying;
use crate::writer::Writer;
use ir::Element;
use ir::ops::Primitive;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::smallvec;

/// Larger steps between lanes might overflow.
const LONGEST_STRIDE: u64 = 1 << 40;

#[derive(Clone)]
enum Value {
    Lanes(Varying),
    /// The first lane's integer, and the step to each next one.
    Even(Var, i64),
    /// Not loaded until it is needed, so that it takes no register.
    InMemory(Address, i64),
}

pub(crate) struct Formula {
    pub body: BlockId,
    pub index: Var,
    /// Where the results go.
    pub target: BufferId,
    /// It loops over long arrays, so its own vectors are better than gathered ones.
    pub has_long_rows: bool,
}

pub(crate) struct Outcome {
    /// Whether the vector code can give up, by breaking from its block.
    pub may_give_up: bool,
}

/// Writes the vector code into the open block, for the lanes from `first`.
pub(crate) fn write(out: &mut Writer, formula: &Formula, first: Var, lanes: usize) -> Option<Outcome> {
    let (attempt, mut private, mut varying) = (out.block(), FxHashMap::default(), FxHashSet::default());
    let mut stored = Vec::new();
    out.routine.walk(formula.body, &mut |stmt| {
        stored.extend(if let Stmt::Store(at, _) = stmt { Some(at.buffer) } else { None })
    });
    for buffer in stored.into_iter().filter(|&buffer| buffer != formula.target) {
        matches!(out.routine.buffers[buffer].home, Home::Frame(_)).then_some(())?;
        let (bytes, span) = (out.routine.buffers[buffer].bytes, out.routine.buffers[buffer].span);
        private
            .entry(buffer)
            .or_insert_with(|| out.buffer(Home::Frame(0), bytes.saturating_mul(lanes), span));
    }
    // A mutable variable is taken to be the same in all lanes, until a try shows otherwise.
    loop {
        let (known, depth) = (varying.len(), out.depth());
        let values = FxHashMap::from_iter([(formula.index, Value::Even(first, 1))]);
        let (loops, unloaded, mask, may_give_up) = Default::default();
        let mut pass = Pass {
            out,
            formula,
            lanes,
            attempt,
            private: &private,
            varying: &mut varying,
            values,
            loops,
            unloaded,
            mask,
            may_give_up,
        };
        let outcome = pass.block(formula.body).map(|()| Outcome { may_give_up: pass.may_give_up });
        out.suspend(depth);
        if varying.len() == known {
            return outcome;
        }
        out.restart_block();
    }
}

struct Pass<'a> {
    out: &'a mut Writer,
    formula: &'a Formula,
    lanes: usize,
    attempt: BlockId,
    /// The formula's own arrays, and those that hold each of their elements for all lanes.
    private: &'a FxHashMap<BufferId, BufferId>,
    varying: &'a mut FxHashSet<Var>,
    values: FxHashMap<Var, Value>,
    loops: FxHashMap<BlockId, BlockId>,
    unloaded: Vec<Var>,
    /// The lanes that take the open branches, unless all do.
    mask: Option<Var>,
    may_give_up: bool,
}

impl Pass<'_> {
    fn value(&self, var: Var) -> Value {
        self.values.get(&var).cloned().unwrap_or(Value::Lanes(smallvec![var]))
    }

    /// The first lane and the stride, if the lanes are evenly spaced.
    fn even(&self, var: Var) -> Option<(Var, i64)> {
        match self.value(var) {
            Value::Even(first, stride) => Some((first, stride)),
            Value::Lanes(lanes) if self.is_shared(&lanes) => Some((lanes[0], 0)),
            _ => None,
        }
    }

    fn is_shared(&self, value: &[Var]) -> bool {
        value.len() == 1 && self.out.data(value[0]).lanes == 1
    }

    fn shared(&mut self, var: Var) -> Option<Var> {
        let lanes = self.spread(var);
        self.is_shared(&lanes).then(|| lanes[0])
    }

    fn lane(&mut self, (first, stride): (Var, i64), lane: usize) -> Var {
        let offset = self.out.int(lane as i64 * stride);
        if lane == 0 || stride == 0 { first } else { self.out.map(Primitive::WrappingAdd, first, offset) }
    }

    fn spread(&mut self, var: Var) -> Varying {
        let lanes = match self.value(var) {
            Value::Lanes(lanes) => return lanes,
            Value::Even(first, stride) => {
                return (0..self.lanes).map(|lane| self.lane((first, stride), lane)).collect();
            }
            // A load must stay behind the checks that guard it.
            Value::InMemory(at, step) => {
                self.out.load_lanes(at, step, self.out.data(var).element, self.lanes, !self.may_give_up)
            }
        };
        let lanes =
            if self.out.data(var).element.is_real() { smallvec![self.out.as_vector(&lanes)] } else { lanes };
        self.values.insert(var, Value::Lanes(lanes.clone()));
        lanes
    }

    fn vector(&mut self, var: Var) -> Var {
        let lanes = self.spread(var);
        self.out.as_vector(&lanes)
    }

    fn scalars(&mut self, var: Var) -> Vec<Var> {
        let lanes = self.spread(var);
        self.out.as_scalars(&lanes, self.lanes)
    }

    fn block(&mut self, block: BlockId) -> Option<()> {
        self.out.routine.blocks[block].clone().iter().try_for_each(|stmt| self.statement(stmt))
    }

    /// What is loaded inside a block is not visible after it, so the older loads come first.
    fn nested(&mut self, is_barrier: bool, write: impl FnOnce(&mut Self) -> Option<()>) -> Option<BlockId> {
        std::mem::take(&mut self.unloaded).into_iter().for_each(|var| _ = self.spread(var));
        self.out.open(is_barrier);
        write(self)?;
        self.unloaded.clear();
        Some(self.out.close())
    }

    fn statement(&mut self, stmt: &Stmt) -> Option<()> {
        let is_masked = self.mask.is_some();
        match *stmt {
            Stmt::Set(var, expr) => {
                let value = self.expression(var, expr)?;
                match self.out.data(var).kind {
                    VarKind::Mutable => self.assign(var, value)?,
                    _ => _ = self.values.insert(var, value),
                }
            }
            Stmt::If { condition, sides, is_rare } => self.branch(condition, sides, is_rare)?,
            Stmt::Fail(..) => self.give_up_if(self.mask),
            _ if is_masked => return None,
            Stmt::Store(at, var) => {
                let ((at, step), value) = (self.address(at, self.out.data(var).element)?, self.spread(var));
                (step != 0).then_some(())?;
                self.out.store_lanes(at, step, &value, self.lanes);
            }
            Stmt::Checked { result, primitive, args, site } => {
                let stride = self.stride(primitive.wrapping(), args);
                let [a, b] = args.map(|arg| self.scalars(arg));
                // Between two lanes that do not overflow, none does.
                let lanes = (0..self.lanes).filter(|&lane| {
                    stride.is_none() || lane == 0 || (lane == self.lanes - 1 && stride != Some(0))
                });
                let results = lanes.map(|lane| {
                    let result = self.out.var(Element::Int, 1, VarKind::Fixed);
                    self.out.push(Stmt::Checked { result, primitive, args: [a[lane], b[lane]], site });
                    result
                });
                let results: Varying = results.collect();
                self.values.insert(
                    result,
                    stride.map_or_else(|| Value::Lanes(results.clone()), |stride| even(results[0], stride)),
                );
            }
            Stmt::Count { index, start, end, step, body } => {
                let (start, end, mut own) = (self.shared(start)?, self.shared(end)?, index);
                let body = self.nested(false, |pass| {
                    own = pass.out.var(Element::Int, 1, VarKind::Fixed);
                    pass.values.insert(index, even(own, 0));
                    pass.block(body)
                })?;
                self.out.push(Stmt::Count { index: own, start, end, step, body });
            }
            Stmt::Loop(body) => {
                let body = self.nested(true, |pass| {
                    pass.loops.insert(body, pass.out.block());
                    pass.block(body)
                })?;
                self.out.push(Stmt::Loop(body));
            }
            Stmt::Break(body) => self.out.push(Stmt::Break(self.loops[&body])),
            Stmt::Continue(body) => self.out.push(Stmt::Continue(self.loops[&body])),
            Stmt::Poll(_) => self.out.push(stmt.clone()),
            _ => return None,
        }
        Some(())
    }

    fn assign(&mut self, var: Var, value: Value) -> Option<()> {
        let (element, old) = (self.out.data(var).element, self.values.insert(var, value));
        let mut new = self.spread(var);
        if self.mask.is_some() || !self.is_shared(&new) {
            self.varying.insert(var);
        }
        let (count, lanes) = match self.varying.contains(&var) {
            false => (1, 1),
            true if element.is_real() || element == Element::Bool => (1, self.lanes),
            true => (self.lanes, 1),
        };
        let places = match old {
            Some(Value::Lanes(places))
                if (places.len(), self.out.data(places[0]).lanes) == (count, lanes) =>
            {
                places
            }
            _ => (0..count).map(|_| self.out.var(element, lanes, VarKind::Mutable)).collect(),
        };
        if count == 1 {
            let vector = self.out.as_vector(&new);
            new = smallvec![self.out.splat(vector, lanes)];
        }
        if let Some(mask) = self.mask {
            element.is_real().then_some(())?;
            let kept = self.out.read(places[0]);
            new[0] = self.out.select(mask, new[0], kept);
        }
        places.iter().zip(new.iter().cycle()).for_each(|(&place, &value)| self.out.set(place, value));
        self.values.insert(var, Value::Lanes(places));
        Some(())
    }

    /// Without a condition, it always does.
    fn give_up_if(&mut self, mask: Option<Var>) {
        let (attempt, any) = (self.attempt, mask.map(|mask| self.out.any(mask)));
        std::mem::take(&mut self.unloaded).into_iter().for_each(|var| _ = self.spread(var));
        self.may_give_up = true;
        match any {
            Some(any) => self.out.when(any, true, |out| out.push(Stmt::Break(attempt))),
            None => self.out.push(Stmt::Break(attempt)),
        }
    }

    fn branch(&mut self, condition: Var, sides: [BlockId; 2], is_rare: bool) -> Option<()> {
        let truths = self.spread(condition);
        if let ([truth], false) = (&truths[..], self.is_shared(&truths)) {
            let (outer, falsity) = (self.mask, self.out.not(*truth));
            for (position, mask) in [*truth, falsity].into_iter().enumerate() {
                self.mask = Some(outer.map_or(mask, |outer| self.out.map(Primitive::BitAnd, outer, mask)));
                if is_rare && position == 0 {
                    self.give_up_if(self.mask);
                } else {
                    self.block(sides[position])?;
                }
            }
            self.mask = outer;
            return Some(());
        }
        // Integers mostly part only at an edge of the array.
        let is_check = matches!(self.out.routine.blocks[sides[1]][..], [Stmt::Fail(..)]);
        let is_even_check = is_check
            && matches!(self.out.origin(condition), Some((Expr::Below([index, limit]), _)) if self.even(index).is_some() && self.out.bits(limit).is_some());
        for &other in truths[if is_even_check { truths.len() - 1 } else { 1 }..]
            .iter()
            .filter(|&&other| other != truths[0])
        {
            let differs = self.out.map(Primitive::BitXor, truths[0], other);
            self.give_up_if(Some(differs));
        }
        let [then, otherwise] = sides.map(|side| {
            let mut has_task = false;
            self.out.routine.walk(side, &mut |stmt| has_task |= matches!(stmt, Stmt::Run(..)));
            self.nested(true, |pass| match is_rare && has_task && side == sides[0] {
                true => {
                    pass.give_up_if(pass.mask);
                    Some(())
                }
                false => pass.block(side),
            })
        });
        self.out.push(Stmt::If { condition: truths[0], sides: [then?, otherwise?], is_rare });
        Some(())
    }

    /// The first lane's address, and the bytes to each next one.
    fn address(&mut self, at: Address, element: Element) -> Option<(Address, i64)> {
        let [pointer, index] =
            [at.pointer, at.index].map(|var| var.map(|var| self.even(var).ok_or(())).transpose());
        let (pointer, index) = (pointer.ok()?, index.ok()?);
        let step = pointer.map_or(0, |it| it.1) + index.map_or(0, |it| it.1);
        let Some(&buffer) = self.private.get(&at.buffer) else {
            return Some((
                Address { pointer: pointer.map(|it| it.0), index: index.map(|it| it.0), ..at },
                step,
            ));
        };
        (step == 0 && pointer.is_none()).then_some(())?;
        let index = index.map(|(index, _)| self.out.advanced(None, index, self.lanes));
        Some((
            Address { buffer, pointer: None, index, offset: at.offset * self.lanes as i64 },
            element.storage().size() as i64,
        ))
    }

    /// The step between the lanes of an integer result, if it is even.
    fn stride(&self, primitive: Primitive, args: [Var; 2]) -> Option<i64> {
        let [(a, a_stride), (b, b_stride)] = [self.even(args[0])?, self.even(args[1])?];
        let stride = match primitive {
            _ if (a_stride, b_stride) == (0, 0) => 0,
            Primitive::WrappingAdd => a_stride + b_stride,
            Primitive::WrappingSubtract => a_stride - b_stride,
            Primitive::WrappingMultiply if b_stride == 0 => a_stride.checked_mul(self.out.bits(b)? as i64)?,
            Primitive::WrappingMultiply if a_stride == 0 => b_stride.checked_mul(self.out.bits(a)? as i64)?,
            _ => return None,
        };
        (stride.unsigned_abs() <= LONGEST_STRIDE).then_some(stride)
    }

    /// The same expression for each lane of its operands.
    fn for_each_lane(&mut self, element: Element, expr: Expr) -> Value {
        let operands: FxHashMap<Var, Vec<Var>> =
            expr.operands().map(|var| (var, self.scalars(var))).collect();
        let is_shared = operands.values().all(|lanes| lanes.iter().all(|&var| var == lanes[0]));
        let lanes = (0..if is_shared { 1 } else { self.lanes }).map(|lane| {
            let expr = expr.renamed(|var| operands[&var][lane]);
            let is_steady = !matches!(expr, Expr::Load(_)) || !self.may_give_up;
            if is_steady { self.out.pure(element, 1, expr) } else { self.out.fresh(element, 1, expr) }
        });
        Value::Lanes(lanes.collect())
    }

    fn expression(&mut self, result: Var, expr: Expr) -> Option<Value> {
        let element = self.out.data(result).element;
        // What a mutable variable holds now is what counts.
        let expr = expr.renamed(|var| match self.values.get(&var).cloned() {
            Some(Value::Lanes(places)) if self.out.data(var).kind == VarKind::Mutable => {
                let copy = self.out.var(self.out.data(var).element, 1, VarKind::Fixed);
                self.values
                    .insert(copy, Value::Lanes(places.iter().map(|&place| self.out.read(place)).collect()));
                copy
            }
            _ => var,
        });
        let first = expr.operands().next().map(|var| self.out.data(var).element);
        let vector = match expr {
            Expr::Copy(var) => {
                return Some(if let Value::InMemory(..) = self.value(var) {
                    Value::Lanes(self.spread(var))
                } else {
                    self.value(var)
                });
            }
            Expr::Load(at) => return self.load(result, at),
            Expr::AddressOf(at) if self.private.contains_key(&at.buffer) => return None,
            Expr::AddressOf(at) if let Some((at, step)) = self.address(at, element) => {
                return Some(even(self.out.pure(element, 1, Expr::AddressOf(at)), step));
            }
            Expr::Map(primitive, args)
                if element == Element::Int
                    && let Some(stride) = self.stride(primitive, args) =>
            {
                let [a, b] = [self.even(args[0])?.0, self.even(args[1])?.0];
                return Some(even(self.out.map(primitive, a, b), stride));
            }
            Expr::Map(primitive, args) if element.is_real() => {
                let [a, b] = args.map(|arg| self.vector(arg));
                // A call would cost the registers more than the formula does.
                let is_inlined = library_function(primitive)
                    .is_some_and(|it| runtime::math::recipe(it, element.storage()).is_some());
                let a = if is_inlined { self.out.splat(a, self.lanes) } else { a };
                self.out.real(primitive, a, b)
            }
            Expr::MultiplyAdd(args) => {
                let [a, b, addend] = args.map(|arg| self.vector(arg));
                self.out.multiply_add(a, b, addend)
            }
            Expr::Compare(comparison, args) if first?.is_real() => {
                let [a, b] = args.map(|arg| self.vector(arg));
                self.out.compare(comparison, a, b)
            }
            Expr::Select(args) if element.is_real() => {
                let [mask, then, otherwise] = args.map(|arg| self.vector(arg));
                self.out.select(mask, then, otherwise)
            }
            Expr::Convert(var) if element.is_real() && (first?.is_real() || first? == Element::Bool) => {
                let from = self.vector(var);
                self.out.convert(from, element)
            }
            Expr::Map(primitive, args)
                if element == Element::Bool && args.iter().all(|&arg| self.spread(arg).len() == 1) =>
            {
                matches!(primitive, Primitive::BitAnd | Primitive::BitOr | Primitive::BitXor).then_some(())?;
                let [a, b] = args.map(|arg| self.vector(arg));
                self.out.map(primitive, a, b)
            }
            Expr::Map(..)
            | Expr::Compare(..)
            | Expr::Below(_)
            | Expr::Select(_)
            | Expr::Convert(_)
            | Expr::AddressOf(_) => {
                return Some(self.for_each_lane(element, expr));
            }
            _ => return None,
        };
        Some(Value::Lanes(smallvec![vector]))
    }

    fn load(&mut self, result: Var, at: Address) -> Option<Value> {
        let (element, is_private) = (self.out.data(result).element, self.private.contains_key(&at.buffer));
        // Only the branch may keep the address in range.
        (self.mask.is_none() || at.pointer.or(at.index).is_none()).then_some(())?;
        let Some((at, step)) = self.address(at, element) else {
            return (!is_private && !self.formula.has_long_rows)
                .then(|| self.for_each_lane(element, Expr::Load(at)));
        };
        if is_private {
            return Some(Value::Lanes(self.out.load_lanes(at, step, element, self.lanes, false)));
        }
        (!self.formula.has_long_rows || step.unsigned_abs() <= element.storage().size() as u64)
            .then_some(())?;
        if !element.is_real() {
            return Some(Value::Lanes(self.out.load_lanes(at, step, element, self.lanes, !self.may_give_up)));
        }
        self.unloaded.extend((self.out.data(result).kind == VarKind::Fixed).then_some(result));
        Some(Value::InMemory(at, step))
    }
}

fn even(first: Var, stride: i64) -> Value {
    if stride == 0 { Value::Lanes(smallvec![first]) } else { Value::Even(first, stride) }
}
