% rule(Name, Rounding, Pattern, Replacement, Guard).
% Run: matrixc PROGRAM --rules rules.pl --explain

rule(abs_of_positive, exact,    abs(X),                    X,                   positive(X)).
rule(log_of_exp,      rounding, log(exp(X)),               X,                   true).
rule(det_of_product,  rounding, det(matmul(A, B)),         mul(det(A), det(B)), (square(A), square(B))).
rule(own_transpose,   rounding, transpose(A),              A,                   symmetric(A)).
