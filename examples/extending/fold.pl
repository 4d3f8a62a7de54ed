% Constant folding of scalar add, sub and mul, as a pass.
% Run: matrixc PROGRAM --pass fold.pl --prolog --no-optimize

pass([const(D, T, Value)|Goals]) -->
    [Goal],
    { Goal =.. [_, D, T, _, _], computed(Goal, Value), ! },
    { assertz(folded(D, Value)) },
    pass(Goals).
pass([Goal|Goals]) --> [Goal], !, pass(Goals).
pass([]) --> [].

:- dynamic folded/2.

known(Temporary, Value) :- definition(Temporary, const(_, _, Value)), !.
known(Temporary, Value) :- folded(Temporary, Value).

computed(Goal, Value) :-
    Goal =.. [Name, _, T, A, B],
    operator(Name, Operator, Overflow),
    known(A, X),
    known(B, Y),
    result(T, Operator, Overflow, X, Y, Value).

operator(add, +, wraps).
operator(sub, -, wraps).
operator(mul, *, wraps).
operator(checked_add, +, fails).
operator(checked_sub, -, fails).
operator(checked_mul, *, fails).

% An overflow that is an error is left for the run to report.
result(T, Operator, Overflow, X, Y, Value) :-
    integer_type(T, Bits, Least),
    Formula =.. [Operator, X, Y],
    Value is (Formula - Least) mod (1 << Bits) + Least,
    ( Overflow == wraps -> true ; Value =:= Formula ).
% One of these operations on f32 gives the same bits when it is done in f64 and then rounded.
result(T, Operator, _, X, Y, Value) :-
    real_bits(T, Left, X),
    real_bits(T, Right, Y),
    Formula =.. [Operator, Left, Right],
    catch(Real is Formula, error(evaluation_error(_), _), fail),
    real_bits(T, Real, Value).

integer_type(T, Bits, Least) :-
    atom(T),
    member(Bits, [8, 16, 32, 64]),
    (   atom_concat(i, Bits, T) -> Least is -(1 << (Bits - 1))
    ;   atom_concat(u, Bits, T) -> Least = 0
    ).
