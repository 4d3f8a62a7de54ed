//! BAGL's typing.

use crate::{Compiled, assert_errors, assert_types};

#[test]
fn types() {
    assert_types(
        Compiled::bagl,
        &[
            ("fn f -> fn x -> f (f x)", "('a -> 'a) -> 'a -> 'a"),
            ("let double = fn x -> x + x in double", "int -> int"),
            ("(fn x -> let y = x + x in y) 0.5", "float"),
            ("let square: float -> float = fn x -> x * x in square", "float -> float"),
            ("let id = fn x -> x in let same = id id in if same true then same 1 else 2", "int"),
            ("let equal = fn a -> fn b -> a == b in equal 1 1 && equal \"a\" \"b\"", "bool"),
            ("fn v: tensor<float>['n] -> fn s -> v * s", "tensor<float>['n] -> float -> tensor<float>['n]"),
            ("let gram = fn m -> dot(m, transpose(m)) in gram [[1.0, 2.0]]", "tensor<float>[1, 1]"),
            ("dot([1.0], [[1.0, 2.0]])", "tensor<float>[2]"),
            ("[]", "tensor<float>[0, 0]"),
        ],
    );
}

#[test]
fn errors() {
    assert_errors(
        Compiled::bagl,
        &[
            ("1 + 1.0", "Cannot unify int with float"),
            ("let double = fn x -> x + x in double 0.5", "Cannot unify int with float"),
            ("(fn x -> x + x) true", "Cannot unify bool with int or float"),
            ("(fn a -> let same = a == a in same) [1.0]", "with int, float, bool or string"),
            ("[1.0] + [1.0, 2.0]", "Dimension mismatch: 1 vs 2"),
            ("transpose([1.0])", "Shape rank mismatch"),
            ("(fn m -> reshape(m, [3])) [[1.0, 2.0]]", "Reshape size mismatch: 2 elements vs 3 elements"),
            ("reshape([1.0], ['n])", "must be constant"),
            (
                "fn v: tensor<float>['n] -> let g = fn w: tensor<float>['m] -> v + w in g [1.0] + g [1.0, 2.0]",
                "1 vs 2",
            ),
            ("fn x -> x x", "Recursive type detected"),
            ("pears", "Unbound variable: pears"),
        ],
    );
}
