//! Numbers as C's `printf` writes them, which is how every notation prints.

/// C's `%.{digits}g`. A NaN is `nan` whatever its sign.
pub fn format_g(value: f64, digits: usize) -> String {
    if value.is_nan() {
        return "nan".to_owned();
    }
    let digits = digits.max(1);
    // The exponent that picks the style is the one after rounding: 999999.5 is 1e+06.
    let scientific = format!("{value:.*e}", digits - 1);
    let Some((mantissa, exponent)) = scientific.split_once('e') else {
        return scientific; // `inf` or `-inf`
    };
    let exponent: i64 = exponent.parse().expect("`{:e}` writes a decimal exponent");
    if (-4..digits as i64).contains(&exponent) {
        let decimals = (digits as i64 - 1 - exponent) as usize;
        without_trailing_zeros(&format!("{value:.decimals$}")).to_owned()
    } else {
        format!("{}e{exponent:+03}", without_trailing_zeros(mantissa))
    }
}

fn without_trailing_zeros(number: &str) -> &str {
    if number.contains('.') { number.trim_end_matches('0').trim_end_matches('.') } else { number }
}

#[cfg(test)]
mod tests {
    use super::format_g;

    #[test]
    fn agrees_with_printf() {
        for (value, digits, expected) in [
            (0.0, 6, "0"),
            (-0.0, 6, "-0"),
            (100000.0, 6, "100000"),
            (999999.5, 6, "1e+06"),
            (1234567.0, 6, "1.23457e+06"),
            (0.0001, 6, "0.0001"),
            (0.00001234, 6, "1.234e-05"),
            (2.5, 0, "2"),
            (0.125, 2, "0.12"),
            (1.0 / 3.0, 12, "0.333333333333"),
            (0.1, 17, "0.10000000000000001"),
            (5e-324, 6, "4.94066e-324"),
            (f64::INFINITY, 6, "inf"),
            (f64::NEG_INFINITY, 6, "-inf"),
            (-f64::NAN, 6, "nan"),
        ] {
            assert_eq!(format_g(value, digits), expected);
        }
    }
}
