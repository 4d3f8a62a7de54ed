//! The derivatives of `lgamma`, which no program names but a gradient needs.

/// B2, B4, ..., B16.
const BERNOULLI: [f64; 8] = [
    1.0 / 6.0,
    -1.0 / 30.0,
    1.0 / 42.0,
    -1.0 / 30.0,
    5.0 / 66.0,
    -691.0 / 2730.0,
    7.0 / 6.0,
    -3617.0 / 510.0,
];
/// From here on, plus the order, the asymptotic series is exact to the last bit.
const ASYMPTOTIC_FROM: f64 = 12.0;

/// The derivative of `lgamma` of order `order + 1`. At a pole it is NaN.
pub(super) fn polygamma(x: f64, order: f64) -> f64 {
    let sign = if order % 2.0 == 0.0 { -1.0 } else { 1.0 };
    if x <= 0.0 {
        let fraction = x - x.floor();
        if fraction == 0.0 {
            return f64::NAN;
        }
        let reflected = polygamma(x.ceil() - x, order) - polygamma(1.0 - x, order);
        return polygamma(fraction, order) + sign * reflected;
    }
    // Hurwitz's zeta function by Euler and Maclaurin's formula; at order 0 a logarithm takes the integral's place.
    let (power, mut x, mut sum) = (order as i32 + 1, x, 0.0);
    while x < ASYMPTOTIC_FROM + order {
        sum += x.powi(-power);
        x += 1.0;
    }
    let mut term = x.powi(-power - 1) * f64::from(power) / 2.0;
    for (twice, bernoulli) in (2..).step_by(2).map(f64::from).zip(BERNOULLI) {
        sum += bernoulli * term;
        term *= (order + twice) * (order + twice + 1.0) / ((twice + 1.0) * (twice + 2.0) * x * x);
    }
    sum += x.powi(-power) / 2.0 + if power == 1 { -x.ln() } else { x.powi(1 - power) / order };
    sign * (1..power).map(f64::from).product::<f64>() * sum
}
