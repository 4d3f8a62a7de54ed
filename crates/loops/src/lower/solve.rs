//! Solves with the factors of a small matrix, written out over variables.

use super::factor::{Grid, transposed};
use super::{Held, Lowering};
use crate::code::{Address, Expr, Stmt, Var};
use crate::survey::is_small;
use ir::ops::Substitution;
use ir::{Comparison, Trap, Value};
use runtime::linalg::{Method, Step};

/// From this many right-hand sides in memory, a loop takes them a vector at a time.
const MANY_COLUMNS: usize = 6;
/// Past this many, the runtime's wider vectors and threads repay a call.
const MOST_COLUMNS: usize = 256;

/// A triangular system.
struct Sweep {
    matrix: Grid,
    is_lower: bool,
    has_unit_diagonal: bool,
}

/// What a solve does to each column: swaps, sweeps, and for a transposed LU the swaps backwards.
struct Solver {
    sweeps: Vec<Sweep>,
    /// The row that each step swaps with, and the rows that it can be.
    swaps: Vec<(Var, Vec<usize>)>,
    swaps_last: bool,
}

impl Lowering<'_> {
    pub(super) fn small_solve(&mut self, solve: Substitution, factors: Value, rhs: Value) -> Option<Held> {
        let columns = self.ty(rhs).shape.transposed_if(solve.transposed).matrix_sizes().1;
        let is_in_cells =
            is_small(self.ty(rhs)) && (columns < MANY_COLUMNS || matches!(self.held(rhs), Held::Cells(_)));
        if !(1..=MOST_COLUMNS).contains(&columns) {
            return None;
        }
        if !is_in_cells {
            return Some(self.solve_in_memory(solve, factors, rhs, columns));
        }
        let turn = |grid: Grid| if solve.transposed { transposed(&grid) } else { grid };
        let (groups, mut rhs) = (self.row_groups(columns, self.ty(rhs).element), turn(self.grid(rhs)));
        if rhs.iter().all(|row| {
            groups.iter().all(|group| group.len() == 1 || self.out.joins_freely(&row[group.clone()]))
        }) {
            rhs = rhs
                .iter()
                .map(|row| groups.iter().map(|group| self.out.join(&row[group.clone()])).collect())
                .collect();
        }
        let solution = self.substitute(factors, solve.method, solve.step, rhs);
        let solution =
            solution.into_iter().map(|row| row.into_iter().flat_map(|var| self.out.split(var)).collect());
        Some(Held::Cells(turn(solution.collect()).concat().into()))
    }

    pub(super) fn substitute(&mut self, factors: Value, method: Method, step: Step, mut rhs: Grid) -> Grid {
        let solver = self.solver(factors, method, step);
        if !solver.swaps_last {
            self.permute(&solver, &mut rhs, false);
        }
        // A column at a time, so that few variables are in use at once.
        let mut columns = transposed(&rhs);
        columns.iter_mut().for_each(|column| self.sweep(&solver, column));
        rhs = transposed(&columns);
        if solver.swaps_last {
            self.permute(&solver, &mut rhs, true);
        }
        rhs
    }

    /// Rows are swapped by swapping where they are read or written.
    fn solve_in_memory(&mut self, solve: Substitution, factors: Value, rhs: Value, columns: usize) -> Held {
        let (ty, solver) = (self.ty(rhs), self.solver(factors, solve.method, solve.step));
        let (size, bytes) = (solver.sweeps[0].matrix.len(), ty.element.storage().size());
        let (row_step, column_step) =
            if solve.transposed { (bytes, size * bytes) } else { (columns * bytes, bytes) };
        let in_order: Grid = (0..size).map(|row| vec![self.out.int((row * row_step) as i64)]).collect();
        let mut swapped = in_order.clone();
        self.permute(&solver, &mut swapped, false);
        let (from, buffer) = (self.dense(rhs), self.allocate(ty));
        let (read, written) = if solver.swaps_last { (in_order, swapped) } else { (swapped, in_order) };
        let [read, written] = [(from, read), (Address::start(buffer), written)].map(|(start, rows)| {
            rows.iter().map(|row| self.out.stepped(start, row[0], 1)).collect::<Vec<_>>()
        });
        let widest = if solve.transposed { 1 } else { self.out.cell_lanes(ty.element) };
        for (start, end, lanes) in
            [(0, columns / widest * widest, widest), (columns / widest * widest, columns, 1)]
        {
            let bounds = [start, end].map(|bound| self.out.int(bound as i64));
            let solve_columns = |lowering: &mut Self, index: Var| {
                let places =
                    read.iter().map(|&row| lowering.out.stepped(row, index, column_step)).collect::<Vec<_>>();
                let mut column: Vec<Var> = places
                    .into_iter()
                    .map(|at| lowering.out.pure(ty.element, lanes, Expr::Load(at)))
                    .collect();
                lowering.sweep(&solver, &mut column);
                for (&row, value) in written.iter().zip(column) {
                    let (at, value) =
                        (lowering.out.stepped(row, index, column_step), lowering.out.splat(value, lanes));
                    lowering.out.push(Stmt::Store(at, value));
                }
            };
            if start < end {
                self.count(bounds, lanes, false, solve_columns);
            }
        }
        Held::Stored(buffer)
    }

    fn solver(&mut self, factors: Value, method: Method, step: Step) -> Solver {
        let mut stored = self.grid(factors);
        let size = stored[0].len();
        let extra_rows = stored.split_off(size);
        let sweep = |is_turned: bool, is_lower, has_unit_diagonal| Sweep {
            matrix: if is_turned { transposed(&stored) } else { stored.clone() },
            is_lower,
            has_unit_diagonal,
        };
        let is_turned = step == Step::WholeTransposed;
        let sweeps = match (method, step) {
            (Method::Lu, _) => vec![sweep(is_turned, true, !is_turned), sweep(is_turned, false, is_turned)],
            (Method::Lower | Method::Upper, _) => {
                vec![sweep(is_turned, (method == Method::Lower) != is_turned, false)]
            }
            (_, Step::Forward) => vec![sweep(true, true, false)],
            (_, Step::Backward) => vec![sweep(false, false, false)],
            _ => vec![sweep(true, true, false), sweep(false, false, false)],
        };
        for pivot in (0..size).filter(|_| matches!(method, Method::Lower | Method::Upper)) {
            let is_zero = self.compare_with(Comparison::Equal, stored[pivot][pivot], 0.0);
            self.fail_at_pivot(is_zero, Trap::Singular, pivot, size);
        }
        let chosen = if method == Method::Lu { &extra_rows[0][..] } else { &[] };
        // A row whose multiplier is a known zero was no candidate, unless a known swap has moved the multipliers.
        let is_unmoved = chosen
            .iter()
            .enumerate()
            .all(|(step, &row)| self.out.value(row).is_none_or(|row| row == step as f64));
        let swaps = chosen.iter().enumerate().map(|(step, &row)| {
            (
                row,
                (step + 1..size).filter(|&row| !is_unmoved || !self.out.is_zero(stored[row][step])).collect(),
            )
        });
        Solver { sweeps, swaps: swaps.collect(), swaps_last: is_turned }
    }

    fn permute(&mut self, solver: &Solver, rows: &mut Grid, is_backwards: bool) {
        let mut swaps: Vec<_> = solver.swaps.iter().enumerate().collect();
        if is_backwards {
            swaps.reverse();
        }
        swaps.into_iter().for_each(|(step, (chosen, rivals))| self.swap_rows(rows, step, *chosen, rivals));
    }

    fn sweep(&mut self, solver: &Solver, column: &mut [Var]) {
        for Sweep { matrix, is_lower, has_unit_diagonal } in &solver.sweeps {
            let order: Vec<usize> =
                if *is_lower { (0..column.len()).collect() } else { (0..column.len()).rev().collect() };
            for (done, &row) in order.iter().enumerate() {
                let rest = order[..done]
                    .iter()
                    .fold(column[row], |rest, &at| self.minus_product(rest, matrix[row][at], column[at]));
                let reciprocal = (!has_unit_diagonal).then(|| self.reciprocal(matrix[row][row]));
                column[row] = reciprocal.map_or(rest, |reciprocal| self.times(rest, reciprocal));
            }
        }
    }
}
