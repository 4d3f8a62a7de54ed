//! Between scalars and vectors. A small array is always a list of scalars, but those may be lanes of
//! vectors: joining them again gives the vector back, and a lane that nothing else reads costs nothing.

use crate::code::{Address, Expr, Home, Var};
use crate::writer::Writer;

impl Writer {
    pub fn split(&mut self, var: Var) -> Vec<Var> {
        let data = self.data(var);
        if data.lanes == 1 {
            return vec![var];
        }
        (0..data.lanes).map(|lane| self.pure(data.element, 1, Expr::Lane(var, lane as u8))).collect()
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
