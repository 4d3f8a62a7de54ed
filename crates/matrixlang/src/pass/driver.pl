% Runs a user's pass//1 over the goals of each clause, and writes the clauses that result.

:- module(matrixc_pass, [definition/2, real_bits/3]).
:- dynamic definition/2.

% definition(Temporary, Goal): the goal that gave the temporary, before this pass.
note(Goal) :-
    (   Goal =.. [Name, Temporary, _|_], atom(Temporary),
        \+ memberchk(Name, [call, yield, ret, check, require, print_text, memory_store])
    ->  assertz(definition(Temporary, Goal))
    ;   true
    ).

% real_bits(Type, Real, Bits): converts either way. It fails for infinities, NaN and subnormal numbers.
real_bits(Type, Real, Bits) :-
    layout(Type, Fraction, Exponent),
    Bias is (1 << (Exponent - 1)) - 1,
    SignBit is Fraction + Exponent,
    (   float(Bits)
    ->  Real = Bits
    ;   integer(Bits)
    ->  Field is (Bits >> Fraction) /\ ((1 << Exponent) - 1),
        Digits is Bits /\ ((1 << Fraction) - 1),
        (   Field =:= 0
        ->  Digits =:= 0, Size = 0.0
        ;   Field =< 2 * Bias, Size is (1 + Digits / float(1 << Fraction)) * 2.0 ** (Field - Bias)
        ),
        ( Bits >> SignBit =:= 1 -> Real is -Size ; Real is Size )
    ;   ( copysign(1.0, Real) < 0 -> Sign is 1 << SignBit ; Sign = 0 ),
        (   Real =:= 0
        ->  Bits = Sign
        ;   Exact is rational(abs(Real)),
            Power is msb(numerator(Exact)) - msb(denominator(Exact)),
            Power > -Bias,
            Shift is Fraction - Power,
            ( Shift >= 0 -> Scaled is Exact * (1 << Shift) ; Scaled is Exact rdiv (1 << -Shift) ),
            nearest_even(Scaled, Digits),
            Magnitude is ((Power + Bias - 1) << Fraction) + Digits,
            Magnitude >> Fraction =< 2 * Bias,
            Bits is Sign + Magnitude
        )
    ).

layout(f64, 52, 11).
layout(f32, 23, 8).

nearest_even(Exact, Whole) :-
    Low is floor(Exact),
    Twice is 2 * (Exact - Low),
    ( Twice =:= 1 -> Whole is Low + (Low /\ 1) ; Twice > 1 -> Whole is Low + 1 ; Whole = Low ).

goals(true, []) :- !.
goals((Goal, Rest), [Goal|Goals]) :- !, goals(Rest, Goals).
goals(Goal, [Goal]).

rewritten((Label :- Body), (Label :- New)) :- !,
    goals(Body, Goals),
    (   phrase(user:pass(New), Goals), is_list(New)
    ->  true
    ;   format(user_error, "pass//1 gives no list of goals for the clause ~w~n", [Label]), halt(1)
    ).
rewritten(Fact, Fact).

% A variable that the pass leaves unbound is a new temporary.
name_fresh(Variable, Count, Next) :- atom_concat(fresh, Count, Variable), Next is Count + 1.

write_clause(Out, (Label :- Goals)) :- !,
    format(Out, "~q :-~n  true", [Label]),
    forall(member(Goal, Goals), format(Out, ",~n  ~W", [Goal, [quoted(true), priority(999)]])),
    format(Out, ".~n", []).
write_clause(Out, Fact) :- format(Out, "~q.~n", [Fact]).

main :-
    maplist(getenv, ['MATRIXC_PASS', 'MATRIXC_BEFORE', 'MATRIXC_AFTER'], [Pass, Before, After]),
    load_files(user:Pass, [encoding(utf8)]),
    ( statistics(errors, 0) -> true ; halt(1) ),
    (   current_predicate(user:pass/3)
    ->  true
    ;   format(user_error, "it does not define pass//1~n", []), halt(1)
    ),
    read_file_to_terms(Before, Clauses, [double_quotes(string)]),
    forall((member((_ :- Body), Clauses), goals(Body, Goals), member(Goal, Goals)), note(Goal)),
    maplist(rewritten, Clauses, Result),
    term_variables(Result, Fresh),
    foldl(name_fresh, Fresh, 0, _),
    open(After, write, Out, [encoding(utf8)]),
    maplist(write_clause(Out), Result),
    close(Out),
    halt(0).
