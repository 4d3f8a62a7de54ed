//! The product of two matrices that are proved to hold small whole numbers.

use crate::kernel::{Operands, Target};
use crate::{Element, Type};
use runtime::Real;
use runtime::exact::{self, Arithmetic, Factor, Instructions, Method};

/// The two operands may have any elements, since the method says what they hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ExactProduct {
    pub transposed: [bool; 2],
    pub symmetric: bool,
    pub method: Method,
    /// Of the result: a real one.
    pub element: Element,
}

impl ExactProduct {
    /// The product that this stands for.
    pub fn plain(self) -> super::Product {
        let form = runtime::linalg::ProductForm { symmetric: self.symmetric, ..Default::default() };
        super::Product { transposed: self.transposed, weighted: false, form }
    }

    pub(super) fn result_types(self, args: &[&Type]) -> Option<Vec<Type>> {
        let [left, right] = <[&Type; 2]>::try_from(args).ok()?.map(|arg| arg.with_element(self.element));
        super::Linear::Product(self.plain()).result_types(&[&left, &right])
    }

    pub(crate) fn name(self) -> &'static str {
        match self.method.arithmetic {
            Arithmetic::Bits => "matmul_bits",
            Arithmetic::Bytes => "matmul_8_bit",
            Arithmetic::Shorts => "matmul_16_bit",
            Arithmetic::Singles => "matmul_f32",
        }
    }

    pub(super) fn evaluate<T: Real>(self, args: Operands, out: &mut Target) {
        let factors = [0, 1].map(|side| {
            let (layout, is_along_lines) = (&args.layouts[side], self.transposed[side] == (side == 1));
            let lines = if is_along_lines { layout.sides.0 } else { layout.sides.1 };
            Factor { storage: layout.element.storage(), bytes: args.bytes[side], lines, is_along_lines }
        });
        let (rows, columns) = args.layouts[0].sides;
        let inner = if self.transposed[0] { rows } else { columns };
        let ExactProduct { symmetric, method, .. } = self;
        let product =
            exact::Product { factors, inner, symmetric, method, instructions: Instructions::best() };
        exact::multiply::<T>(product, out.get());
    }
}
