//! Between scalars and vectors. A small array is always a list of scalars, but those may be lanes of
//! vectors: joining them again gives the vector back, and a lane that nothing else reads costs nothing.

use crate::code::{Address, Expr, Home, Stmt, Var};
use crate::writer::Writer;
use ir::{Comparison, Element};
use smallvec::{SmallVec, smallvec};

/// The vectors that every code generator with vectors has, and whose lanes can be reached.
pub(crate) const NARROW_BYTES: usize = 16;

/// A value in several lanes: one scalar that they share, one vector, or a scalar for each.
pub(crate) type Varying = SmallVec<[Var; 1]>;

impl Writer {
    /// How many elements of a small array share a vector.
    pub fn cell_lanes(&self, element: Element) -> usize {
        (self.vector_bytes().min(NARROW_BYTES) / element.storage().size()).max(1)
    }

    /// The halves of a wide vector, the lanes of a narrow one, or a scalar itself.
    pub fn parts(&mut self, var: Var) -> Vec<Var> {
        let data = self.data(var);
        if data.lanes * data.element.storage().size() > NARROW_BYTES {
            return (0..2)
                .map(|half| self.pure(data.element, data.lanes / 2, Expr::Half(var, half)))
                .collect();
        }
        if data.lanes == 1 {
            return vec![var];
        }
        (0..data.lanes).map(|lane| self.pure(data.element, 1, Expr::Lane(var, lane as u8))).collect()
    }

    pub fn split(&mut self, var: Var) -> Vec<Var> {
        let parts = self.parts(var);
        if self.data(parts[0]).lanes == 1 {
            parts
        } else {
            parts.into_iter().flat_map(|half| self.split(half)).collect()
        }
    }

    /// The reals that masks of this many lanes are made from.
    fn mask_element(&self, lanes: usize) -> Element {
        if 8 * lanes <= self.vector_bytes() { Element::F64 } else { Element::F32 }
    }

    /// Reals or truth values as one variable.
    pub fn as_vector(&mut self, value: &[Var]) -> Var {
        if value.len() == 1 || self.data(value[0]).element != Element::Bool {
            return self.join(value);
        }
        let element = self.mask_element(value.len());
        let numbers: Vec<Var> =
            value.iter().map(|&truth| self.pure(element, 1, Expr::Convert(truth))).collect();
        let (numbers, zero) = (self.join(&numbers), self.number(element, 0.0));
        self.compare(Comparison::Greater, numbers, zero)
    }

    pub fn as_scalars(&mut self, value: &[Var], lanes: usize) -> Vec<Var> {
        match *value {
            [shared] if self.data(shared).lanes == 1 => vec![shared; lanes],
            [mask] if self.data(mask).element == Element::Bool => {
                let [one, zero] = [1.0, 0.0].map(|number| self.number(self.mask_element(lanes), number));
                let numbers = self.select(mask, one, zero);
                self.split(numbers)
                    .into_iter()
                    .map(|number| self.compare(Comparison::Greater, number, zero))
                    .collect()
            }
            [vector] => self.split(vector),
            _ => value.to_vec(),
        }
    }

    /// Elements that lie `step` bytes apart. If they are steady, the loads may be shared and may leave loops.
    pub fn load_lanes(
        &mut self,
        at: Address,
        step: i64,
        element: Element,
        lanes: usize,
        is_steady: bool,
    ) -> Varying {
        let size = element.storage().size() as i64;
        let load = |out: &mut Writer, offset: i64, lanes: usize| {
            let load = Expr::Load(Address { offset: at.offset.wrapping_add(offset), ..at });
            if is_steady { out.pure(element, lanes, load) } else { out.fresh(element, lanes, load) }
        };
        match usize::try_from(step / size) {
            _ if step == 0 || lanes == 1 => smallvec![load(self, 0, 1)],
            // Neighbours this close are picked out of the few vectors that cover them.
            Ok(stride) if element.is_real() && (stride == 1 || 2 * stride <= lanes) => {
                let mut picked = load(self, 0, lanes);
                for vector in 1..stride {
                    let start = (vector * lanes).min((lanes - 1) * stride + 1 - lanes);
                    let next = load(self, start as i64 * size, lanes);
                    picked = self.picked([picked, next], |lane| match (lane * stride).checked_sub(start) {
                        Some(within) if within < lanes => lanes + within,
                        None if vector == 1 => lane * stride,
                        _ => lane,
                    });
                }
                smallvec![picked]
            }
            _ => (0..lanes as i64).map(|lane| load(self, lane.wrapping_mul(step), 1)).collect(),
        }
    }

    pub fn store_lanes(&mut self, at: Address, step: i64, value: &[Var], lanes: usize) {
        let element = self.data(value[0]).element;
        if element.is_real() && step == element.storage().size() as i64 {
            let vector = self.as_vector(value);
            let vector = self.splat(vector, lanes);
            return self.push(Stmt::Store(at, vector));
        }
        for (scalar, lane) in self.as_scalars(value, lanes).into_iter().zip(0..) {
            self.push(Stmt::Store(Address { offset: at.offset + lane * step, ..at }, scalar));
        }
    }

    /// For each lane, the one that `pick` names among those of both vectors.
    pub fn picked(&mut self, vectors: [Var; 2], pick: impl Fn(usize) -> usize) -> Var {
        let data = self.data(vectors[0]);
        let picks = std::array::from_fn(|lane| if lane < data.lanes { pick(lane) as u8 } else { 0 });
        self.pure(data.element, data.lanes, Expr::Shuffle(vectors, picks))
    }

    fn lane_of(&self, var: Var) -> Option<(Var, u8)> {
        if let (Expr::Lane(vector, lane), _) = self.origin(var)? { Some((vector, lane)) } else { None }
    }

    pub fn is_lane(&self, var: Var) -> bool {
        self.lane_of(var).is_some()
    }

    /// The vector whose lanes these are, in order.
    pub fn whole_vector(&self, cells: &[Var]) -> Option<Var> {
        let (vector, _) = self.lane_of(cells[0])?;
        let is_in_order =
            cells.iter().zip(0..).all(|(&cell, lane)| self.lane_of(cell) == Some((vector, lane)));
        (is_in_order && self.data(vector).lanes == cells.len()).then_some(vector)
    }

    /// Where these were loaded from, if they lie side by side and are still there.
    fn common_address(&self, cells: &[Var]) -> Option<Address> {
        let address = |cell: Var| match self.origin(cell)? {
            (Expr::Load(at), true) => Some(at),
            (Expr::Load(at), _) if matches!(self.routine.buffers[at.buffer].home, Home::Input(_)) => Some(at),
            _ => None,
        };
        let (first, size) = (address(cells[0])?, self.data(cells[0]).element.storage().size());
        cells
            .iter()
            .enumerate()
            .all(|(lane, &cell)| address(cell) == Some(first.plus(lane * size)))
            .then_some(first)
    }

    /// Whether joining these takes no more than a load.
    pub fn joins_freely(&self, cells: &[Var]) -> bool {
        self.whole_vector(cells).is_some() || self.common_address(cells).is_some()
    }

    pub fn join(&mut self, cells: &[Var]) -> Var {
        let (element, lanes) = (self.data(cells[0]).element, cells.len());
        if let Some(vector) = self.whole_vector(cells).or((lanes == 1).then_some(cells[0])) {
            return vector;
        }
        if let Some(at) = self.common_address(cells) {
            return self.pure(element, lanes, Expr::Load(at));
        }
        if lanes * element.storage().size() > NARROW_BYTES && cells.iter().any(|&cell| cell != cells[0]) {
            let halves = [&cells[..lanes / 2], &cells[lanes / 2..]].map(|half| self.join(half));
            return match halves.map(|half| self.origin(half).map(|origin| origin.0)) {
                [Some(Expr::Half(whole, 0)), Some(Expr::Half(same, 1))] if whole == same => whole,
                _ => self.pure(element, lanes, Expr::Joined(halves)),
            };
        }
        if let Some(shuffle) = self.shuffle(cells) {
            return self.pure(element, lanes, shuffle);
        }
        let first = self.pure(element, lanes, Expr::Splat(cells[0]));
        let others = cells.iter().zip(0..).filter(|(cell, _)| **cell != cells[0]);
        others.fold(first, |vector, (&cell, lane)| {
            self.pure(element, lanes, Expr::Insert([vector, cell], lane))
        })
    }

    /// Picks the cells out of one or two vectors, if that is where they are.
    fn shuffle(&self, cells: &[Var]) -> Option<Expr> {
        let sources: Vec<(Var, u8)> = cells.iter().map(|&cell| self.lane_of(cell)).collect::<Option<_>>()?;
        let (vectors, mut picks) = ([sources[0].0, sources[sources.len() - 1].0], [0; Expr::MOST_SHUFFLED]);
        for (at, (vector, lane)) in sources.into_iter().enumerate() {
            let side =
                vectors.iter().position(|&known| known == vector && self.data(known).lanes == cells.len())?;
            *picks.get_mut(at)? = lane + (side * cells.len()) as u8;
        }
        Some(Expr::Shuffle(vectors, picks))
    }

    pub fn splat(&mut self, var: Var, lanes: usize) -> Var {
        if self.data(var).lanes == lanes { var } else { self.join(&vec![var; lanes]) }
    }
}
