//! The primitives on one element.

use crate::noise::Noise;
use crate::{Stop, Wide};
use ir::Integer;
use ir::ops::Primitive::{self, *};

pub fn apply(primitive: Primitive, a: Wide, b: Wide, noise: &mut Noise) -> Result<Wide, Stop> {
    if !noise.element.is_real() {
        let ty = noise.element.integer().unwrap_or(Integer { bits: 64, is_signed: true });
        let exact =
            on_integers(primitive, ty, a.integer(), b.integer()).ok_or("an integer operation fails")?;
        return fitted(exact, ty, primitive.wraps());
    }
    let value = on_reals(primitive, a, b);
    Ok(match primitive {
        Negate | Abs | Min | Max | Floor | Ceil | Round => value,
        _ => noise.rounded(value),
    })
}

pub fn fitted(value: i128, ty: Integer, wraps: bool) -> Result<Wide, Stop> {
    let wrapped = (value.wrapping_sub(ty.least()) & ((1 << ty.bits) - 1)) + ty.least();
    if wraps || wrapped == value { Ok(Wide::of_integer(wrapped)) } else { Err("integer overflow") }
}

fn on_reals(primitive: Primitive, a: Wide, b: Wide) -> Wide {
    match primitive {
        Add => a + b,
        Subtract => a - b,
        Multiply | Scale => a * b,
        Divide => a / b,
        Power => a.pow(b),
        Negate => -a,
        Abs => a.abs(),
        Min if a < b || a.high.is_nan() => a,
        Max if a > b || a.high.is_nan() => a,
        Min | Max => b,
        Floor => a.floor(),
        Ceil => -(-a).floor(),
        Round => a.round(),
        Sqrt => a.sqrt(),
        Cbrt => a.cbrt(),
        Exp => a.exp(),
        Expm1 => a.expm1(),
        Log => a.log(),
        Log1p => a.log1p(),
        Sin => a.sin(),
        Cos => a.cos(),
        Tan => a.tan(),
        Asin => a.atan2(a.complement()),
        Acos => a.complement().atan2(a),
        Atan => a.atan2(Wide::ONE),
        Atan2 => a.atan2(b),
        Hypot => a.hypot(b),
        Tanh => a.tanh(),
        Sigmoid => a.sigmoid(),
        Erf => a.erf(),
        Lgamma => a.lgamma(),
        Polygamma => a.polygamma(b.high as i32),
        Div => (a / b).floor(),
        Mod => a - b * (a / b).floor(),
        Quot => (a / b).trunc(),
        Rem => a - b * (a / b).trunc(),
        _ => unreachable!("{primitive:?} takes integers"),
    }
}

/// The exact result, or one with the same lowest bits for a primitive that wraps.
fn on_integers(primitive: Primitive, ty: Integer, a: i128, b: i128) -> Option<i128> {
    let bits = a as u128 & ((1 << ty.bits) - 1);
    let rotated = |count: i128| {
        let count = count.rem_euclid(ty.bits.into()) as u32;
        fitted((bits << count | bits >> (ty.bits - count)) as i128, ty, true).map(Wide::integer).ok()
    };
    let floored = || Some(a.checked_div(b)? - i128::from(a % b != 0 && (a < 0) != (b < 0)));
    let count = || u32::try_from(b.min(64)).ok();
    Some(match primitive {
        Add | WrappingAdd => a + b,
        Subtract | WrappingSubtract => a - b,
        Multiply | Scale => a.checked_mul(b)?,
        WrappingMultiply => a.wrapping_mul(b),
        Power => a.checked_pow(b.try_into().ok()?)?,
        WrappingPower => a.wrapping_pow(b.try_into().ok()?),
        Negate | WrappingNegate => -a,
        Abs | WrappingAbs => a.abs(),
        Min => a.min(b),
        Max => a.max(b),
        Floor | Ceil | Round => a,
        Div | WrappingDiv => floored()?,
        Mod => a - b * floored()?,
        Quot | WrappingQuot => a.checked_div(b)?,
        Rem => a.checked_rem(b)?,
        BitAnd => a & b,
        BitOr => a | b,
        BitXor => a ^ b,
        BitNot => ty.least() + ty.greatest() - a,
        ShiftLeft | WrappingShiftLeft => a << count()?,
        ShiftRight => a >> count()?,
        RotateLeft => rotated(b)?,
        RotateRight => rotated(-b)?,
        CountOnes => bits.count_ones().into(),
        LeadingZeros => (bits.leading_zeros() + ty.bits - u128::BITS).into(),
        TrailingZeros => bits.trailing_zeros().min(ty.bits).into(),
        Wrap63 => a << 65 >> 65,
        _ => unreachable!("{primitive:?} takes reals"),
    })
}
