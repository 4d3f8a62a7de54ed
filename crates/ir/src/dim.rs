//! Dimensions: polynomials over named sizes, kept in a normal form so that `n + m` equals `m + n`.

use crate::spelling::Term;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::{Add, Mul, Sub};
use std::sync::Arc;

/// A size that the data, or a caller, will supply.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Symbol {
    pub id: u32,
    pub name: Arc<str>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Atom {
    Symbol(Symbol),
    /// The inner size of a thin factorization.
    Min(Dim, Dim),
}

/// Sorted factors; empty for the constant term.
type Monomial = Vec<Atom>;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Form {
    Known(i64),
    Terms(Arc<BTreeMap<Monomial, i64>>),
}

/// Arithmetic saturates, and a saturated dimension is too large for any array.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Dim(Form);

impl Dim {
    pub const ONE: Dim = Dim(Form::Known(1));

    pub fn known(&self) -> Option<i64> {
        match self.0 {
            Form::Known(value) => Some(value),
            Form::Terms(_) => None,
        }
    }

    /// # Panics
    /// Before sizes are bound.
    pub fn bound(&self) -> usize {
        self.known().and_then(|value| usize::try_from(value).ok()).expect("sizes are bound")
    }

    pub fn smaller(a: &Dim, b: &Dim) -> Dim {
        match (a - b).known() {
            Some(excess) => if excess > 0 { b } else { a }.clone(),
            None => Dim::atom(Atom::Min(a.min(b).clone(), a.max(b).clone())),
        }
    }

    /// Whether only bound sizes can tell what this equals.
    pub fn has_minimum(&self) -> bool {
        self.atoms().any(|atom| matches!(atom, Atom::Min(..)))
    }

    /// False only when the two differ for certain.
    pub fn may_equal(&self, other: &Dim) -> bool {
        self == other || self.has_minimum() || other.has_minimum()
    }

    /// A measure of the polynomial's size, by which callers limit its growth.
    pub fn complexity(&self) -> usize {
        let weight = |atom: &Atom| match atom {
            Atom::Symbol(_) => 1,
            Atom::Min(a, b) => 1 + a.complexity() + b.complexity(),
        };
        self.atoms().map(weight).sum()
    }

    /// The most factors in one term.
    pub fn degree(&self) -> usize {
        match &self.0 {
            Form::Known(_) => 0,
            Form::Terms(terms) => terms.keys().map(Vec::len).max().unwrap_or(0),
        }
    }

    /// The polynomial as a term, in a form that [`Dim`]'s own arithmetic puts together again.
    pub(crate) fn term(&self) -> Term {
        let join = |operator: &'static str| move |a, b| Term::compound(operator, [a, b]);
        let products = self.terms().into_iter().rev().filter_map(|(monomial, coefficient)| {
            let number =
                (coefficient != 1 || monomial.is_empty()).then_some(Term::Integer(coefficient.into()));
            let factors = monomial.iter().map(|atom| match atom {
                Atom::Symbol(symbol) => Term::atom(&*symbol.name),
                Atom::Min(a, b) => Term::compound("min", [a.term(), b.term()]),
            });
            number.into_iter().chain(factors).reduce(join("*"))
        });
        products.reduce(join("+")).unwrap_or(Term::Integer(0))
    }

    /// The symbol, if this is nothing else. Most dimensions are, and need no arithmetic.
    pub fn as_symbol(&self) -> Option<&Symbol> {
        let Form::Terms(terms) = &self.0 else { return None };
        match terms.first_key_value().filter(|_| terms.len() == 1)? {
            (monomial, 1) if let [Atom::Symbol(symbol)] = &monomial[..] => Some(symbol),
            _ => None,
        }
    }

    pub fn symbols(&self) -> Vec<Symbol> {
        let nested = self.atoms().flat_map(|atom| match atom {
            Atom::Symbol(symbol) => vec![symbol.clone()],
            Atom::Min(a, b) => [a.symbols(), b.symbols()].concat(),
        });
        let mut symbols: Vec<Symbol> = nested.collect();
        symbols.sort();
        symbols.dedup();
        symbols
    }

    pub fn substitute(&self, lookup: &mut dyn FnMut(&Symbol) -> Option<Dim>) -> Dim {
        let Form::Terms(terms) = &self.0 else { return self.clone() };
        if let Some(symbol) = self.as_symbol() {
            return lookup(symbol).unwrap_or_else(|| self.clone());
        }
        let mut total = Dim::from(0);
        for (monomial, &coefficient) in terms.iter() {
            let mut term = Dim::from(coefficient);
            for atom in monomial {
                let factor = match atom {
                    Atom::Symbol(symbol) => lookup(symbol).unwrap_or_else(|| symbol.clone().into()),
                    Atom::Min(a, b) => Dim::smaller(&a.substitute(lookup), &b.substitute(lookup)),
                };
                term = &term * &factor;
            }
            total = &total + &term;
        }
        total
    }

    /// The value of `symbol` that makes this zero, if it occurs only linearly and divides out whole.
    pub fn solve_for(&self, symbol: &Symbol) -> Option<Dim> {
        let mut rest = self.terms();
        let coefficient = rest.remove(&vec![Atom::Symbol(symbol.clone())])?;
        for value in rest.values_mut() {
            if value.checked_rem(coefficient)? != 0 {
                return None;
            }
            *value = value.checked_div(coefficient)?.checked_neg()?;
        }
        Some(Dim::from_terms(rest)).filter(|solution| !solution.symbols().contains(symbol))
    }

    fn atom(atom: Atom) -> Dim {
        Dim::from_terms(BTreeMap::from([(vec![atom], 1)]))
    }

    fn atoms(&self) -> impl Iterator<Item = &Atom> {
        let terms = match &self.0 {
            Form::Known(_) => None,
            Form::Terms(terms) => Some(terms),
        };
        terms.into_iter().flat_map(|terms| terms.keys().flatten())
    }

    fn terms(&self) -> BTreeMap<Monomial, i64> {
        match &self.0 {
            Form::Known(value) => BTreeMap::from([(Vec::new(), *value)]),
            Form::Terms(terms) => (**terms).clone(),
        }
    }

    fn from_terms(mut terms: BTreeMap<Monomial, i64>) -> Dim {
        terms.retain(|_, coefficient| *coefficient != 0);
        if terms.keys().all(Vec::is_empty) {
            Dim::from(terms.into_values().next().unwrap_or(0))
        } else {
            Dim(Form::Terms(Arc::new(terms)))
        }
    }

    fn collect(terms: impl Iterator<Item = (Monomial, i64)>) -> Dim {
        let mut sums = BTreeMap::new();
        for (monomial, coefficient) in terms {
            let sum: &mut i64 = sums.entry(monomial).or_default();
            *sum = sum.saturating_add(coefficient);
        }
        Dim::from_terms(sums)
    }
}

impl From<i64> for Dim {
    fn from(value: i64) -> Dim {
        Dim(Form::Known(value))
    }
}

impl From<Symbol> for Dim {
    fn from(symbol: Symbol) -> Dim {
        Dim::atom(Atom::Symbol(symbol))
    }
}

impl Add for &Dim {
    type Output = Dim;

    fn add(self, other: &Dim) -> Dim {
        match (self.known(), other.known()) {
            (Some(a), Some(b)) => a.saturating_add(b).into(),
            _ => Dim::collect(self.terms().into_iter().chain(other.terms())),
        }
    }
}

impl Sub for &Dim {
    type Output = Dim;

    fn sub(self, other: &Dim) -> Dim {
        if self.as_symbol().is_some() && self == other {
            return Dim::from(0);
        }
        self.add(&other.mul(&Dim::from(-1)))
    }
}

impl Mul for &Dim {
    type Output = Dim;

    fn mul(self, other: &Dim) -> Dim {
        if let (Some(a), Some(b)) = (self.known(), other.known()) {
            return a.saturating_mul(b).into();
        }
        let (left, right) = (self.terms(), other.terms());
        Dim::collect(left.iter().flat_map(|(a, &x)| {
            right.iter().map(move |(b, &y)| {
                let mut monomial = [a.as_slice(), b].concat();
                monomial.sort();
                (monomial, x.saturating_mul(y))
            })
        }))
    }
}

impl fmt::Display for Dim {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut terms: Vec<_> = self.terms().into_iter().collect();
        terms.sort_by_key(|(monomial, coefficient)| (*coefficient < 0, monomial.is_empty()));
        for (position, (monomial, coefficient)) in terms.iter().enumerate() {
            let mut factors: Vec<String> = monomial
                .iter()
                .map(|atom| match atom {
                    Atom::Symbol(symbol) => symbol.name.to_string(),
                    Atom::Min(a, b) => format!("min({a}, {b})"),
                })
                .collect();
            if factors.is_empty() || coefficient.unsigned_abs() != 1 {
                factors.insert(0, coefficient.unsigned_abs().to_string());
            }
            let sign = match (position, *coefficient < 0) {
                (0, false) => "",
                (0, true) => "-",
                (_, false) => " + ",
                (_, true) => " - ",
            };
            write!(f, "{sign}{}", factors.join("*"))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn symbol(id: u32, name: &str) -> Symbol {
        Symbol { id, name: name.into() }
    }

    #[test]
    fn equal_polynomials_have_one_form() {
        let (m, n) = (Dim::from(symbol(0, "m")), Dim::from(symbol(1, "n")));
        assert_eq!(&(&m + &n) * &(&m - &n), &(&m * &m) - &(&n * &n));
        assert_eq!((&(&n + &Dim::ONE) - &n).known(), Some(1));
        assert_eq!((&(&(&n + &n) - &Dim::ONE) + &m).to_string(), "m + 2*n - 1");
    }

    #[test]
    fn solves_only_whole_linear_equations() {
        let n = symbol(0, "n");
        let twice = &Dim::from(n.clone()) * &Dim::from(2);
        assert_eq!((&twice - &Dim::from(6)).solve_for(&n), Some(3.into()));
        assert_eq!((&twice - &Dim::from(7)).solve_for(&n), None);
        assert_eq!((&(&twice * &twice) - &twice).solve_for(&n), None);
    }
}
