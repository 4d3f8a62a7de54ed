% rule(Name, Rounding, Pattern, Replacement, Guard).
%
% `exact` rules keep every bit. `rounding` rules may change the last bits, the sign of a zero, or a
% NaN that a structural zero meets. `zeros` and `identity` also match literals; a number matches a
% scalar constant. A rule applies only where the replacement has the type of what it replaces.

rule(transpose_twice,        exact,    transpose(transpose(A)),       A,                  true).
rule(transpose_of_identity,  exact,    transpose(identity),           identity,           true).
rule(transpose_of_diagonal,  exact,    transpose(diagonal_matrix(V)), diagonal_matrix(V), true).
rule(transpose_of_zeros,     rounding, transpose(zeros),              zeros,              true).
rule(diagonal_of_diagonal,   exact,    diagonal(diagonal_matrix(V)),  V,                  true).
rule(diagonal_of_transpose,  exact,    diagonal(transpose(A)),        diagonal(A),        true).
rule(diagonal_of_identity,   exact,    diagonal(identity),            ones,               true).
rule(negate_twice,           exact,    neg(neg(X)),                   X,                  real(X)).
rule(abs_twice,              exact,    abs(abs(X)),                   abs(X),             true).
rule(times_one,              exact,    mul(X, 1),                     X,                  true).
rule(one_times,              exact,    mul(1, X),                     X,                  true).
rule(scale_by_one,           exact,    scale(1, A),                   A,                  true).
rule(divide_by_one,          exact,    div(X, 1),                     X,                  true).
rule(first_power,            exact,    pow(X, 1),                     X,                  true).
rule(subtract_zero,          exact,    sub(X, 0),                     X,                  true).
rule(add_integer_zero,       exact,    add(X, 0),                     X,                  integer(X)).
rule(integer_zero_plus,      exact,    add(0, X),                     X,                  integer(X)).
rule(same_choices,           exact,    select(_, X, X),               X,                  true).

rule(times_identity,         rounding, matmul(A, identity),           A,                  true).
rule(identity_times,         rounding, matmul(identity, A),           A,                  true).
rule(times_zeros,            rounding, matmul(_, zeros),              zeros,              true).
rule(zeros_times,            rounding, matmul(zeros, _),              zeros,              true).
rule(scale_by_zero,          rounding, scale(0, _),                   zeros,              true).
rule(scale_by_negative_zero, rounding, scale(-0.0, _),                zeros,              true).
rule(scale_zeros,            rounding, scale(_, zeros),               zeros,              true).
rule(add_zeros,              rounding, add(A, zeros),                 A,                  true).
rule(zeros_plus,             rounding, add(zeros, A),                 A,                  true).
rule(subtract_zeros,         rounding, sub(A, zeros),                 A,                  true).
rule(zeros_minus,            rounding, sub(zeros, A),                 neg(A),             true).
rule(inverse_of_identity,    rounding, inv(identity),                 identity,           true).
rule(solve_with_identity,    rounding, solve(identity, B),            B,                  true).
rule(sum_of_transpose,       rounding, sum(transpose(A)),             sum(A),             real(A)).
rule(det_of_transpose,       rounding, det(transpose(A)),             det(A),             true).
