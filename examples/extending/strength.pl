% Strength reduction, as a pass. Every rewrite keeps every bit.
% Run: matrixc PROGRAM --pass strength.pl --prolog --no-optimize

pass(All) --> [Goal], { cheaper(Goal, New), !, append(New, Goals, All) }, pass(Goals).
pass([Goal|Goals]) --> [Goal], !, pass(Goals).
pass([]) --> [].

% A variable that stays unbound, such as Count, becomes a new temporary.
cheaper(mul(D, T, A, B), [const(Count, T, N), lsh(D, T, X, Count)]) :-
    memberchk(T, [i8, i16, i32, i64, u8, u16, u32, u64]),
    either(A, B, X, Factor),
    power_of_two(Factor, N).
cheaper(div(D, T, X, Divisor), [const(Count, T, N), lrsh(D, T, X, Count)]) :-
    memberchk(T, [u8, u16, u32, u64]),
    power_of_two(Divisor, N).
cheaper(mul(D, T, A, B), [add(D, T, X, X)]) :- either(A, B, X, Factor), is_two(Factor).
cheaper(pow(D, T, X, Exponent), [mul(D, T, X, X)]) :- is_two(Exponent).

either(A, B, A, B).
either(A, B, B, A).

power_of_two(Temporary, N) :-
    definition(Temporary, const(_, _, Value)),
    Value > 1,
    Value /\ (Value - 1) =:= 0,
    N is msb(Value).

is_two(Temporary) :- definition(Temporary, const(_, T, Bits)), real_bits(T, Real, Bits), Real =:= 2.
