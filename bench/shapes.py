"""Large programs, and programs past a limit, for scale.py. Each is made a piece at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

# The optimizer may not look at a default, so none of these programs is folded away.
INPUTS = (
    "input scalar x = 0.5;\ninput vector v[500] = linspace(0, 1, 500);\n"
    "input matrix A[3, 3] = {{0.5, 0.1, 0}, {0.2, 0.5, 0.1}, {0, 0.3, 0.5}};\n"
)


@dataclass
class Shape:
    """`head`, `count` times `step`, `middle`, `count` times `close`, and `tail`.

    In a step, `#` is its number from 1 and `@` the one before. Elsewhere `#` is the count.
    """

    title: str
    count: int
    head: str
    step: str | Callable[[int], str]
    middle: str
    close: str = ""
    tail: str = ""
    suffix: str = ".mx"

    def pieces(self, count: int) -> Iterator[str]:
        yield (INPUTS if self.suffix == ".mx" else "") + self.head.replace("#", str(count))
        for at in range(1, count + 1):
            step = self.step if isinstance(self.step, str) else self.step(at)
            yield step.replace("#", str(at)).replace("@", str(at - 1))
        yield self.middle.replace("#", str(count))
        yield from (self.close for _ in range(count))
        yield self.tail


def side(at: int) -> int:
    return 5 + at * at * 7 % 37


def factor(at: int) -> str:
    rows, columns = side(at - 1), side(at)
    return f"input matrix M#[{rows}, {columns}] = ones({rows}, {columns}) / {rows}.#;\n"


class Chain(Shape):
    """Declares its factors, and then multiplies them."""

    def pieces(self, count: int) -> Iterator[str]:
        yield from super().pieces(count)
        yield from (f" * M{at}" for at in range(2, count + 1))
        yield ";\n"


def entry(at: int) -> str:
    return ("},\n{" if at % 1000 == 0 else ", ") + str(at * 7919 % 10007 / 8)


class Literal(Shape):
    """Its head holds the first entry."""

    def pieces(self, count: int) -> Iterator[str]:
        return super().pieces(count - 1)


LARGE = [
    Shape("Lines of scalars", 100_000, "let a0 = x;\n", "let a# = a@ * x + 1 / (# + a@);\n", "output y = a#;\n"),
    Shape("Lines of 3×3 matrices", 10_000, "let B0 = A;\n", "let B# = B@ * A + A' / #;\n", "output Y = B#;\n"),
    Shape("Lines of long vectors", 10_000, "let w0 = v;\n", "let w# = w@ .* v + v / #;\n", "output y = sum(w#);\n"),
    Chain("Matrices in a chain", 1_000, "", factor, "output P = M1"),
    Literal("Entries of a literal", 1_000_000, "let L = {{0", entry, "}};\noutput y = sum(L * x);\n"),
    Shape("Functions, each calling the last", 10_000, "fn f0(t) = t;\n", "fn f#(t) = f@(t) * t + #;\n", "output y = f#(x);\n"),
    Shape("Functions, called in turn", 10_000, "let s = x;\n", "fn f#(t) = t * x + #;\ns = f#(s);\n", "output s;\n"),
    Shape("Inputs and outputs", 10_000, "", "input scalar p# = #;\noutput y# = p# * x;\n", ""),
    Shape("Prints", 10_000, "", "print(x + #);\n", ""),
    Shape("Assignments to elements", 10_000, "vector u[#];\n", "u[@] = x * #;\n", "output y = sum(u);\n"),
    Shape("Lines in a loop", 10_000, "let s = x;\nfor i in 0..9 {\n", "s = s * x + i / (# * x);\n", "}\noutput s;\n"),
    Shape("Loops in turn", 10_000, "let s = x;\n", "for i in 0..9 { s = s * x + #; }\n", "output s;\n"),
    Shape("Branches in turn", 10_000, "let s = x;\n", "if s < # { s = s + x; }\n", "output s;\n"),
    Shape("Links of `else if`", 10_000, "let s = x;\n", "if x > # { s = s * #; } else ", "{ s = 1; }\noutput s;\n"),
    Shape("Nested branches", 10_000, "let s = x;\n", "if s < # { s = s + x;\n", "", "}\n", "output s;\n"),
    Shape("Early returns", 10_000, "fn f(t) {\n", "if t > # { return t * #; }\n", "return t;\n}\noutput y = f(x);\n"),
    Shape("Nested loops", 200, "input int k = 1;\nlet s = x;\n", "for j# in 0..k { s = s + x;\n", "", "}\n", "output s;\n"),
    Shape("Terms of a sum", 10_000, "output y = x", " + x / #", ";\n"),
    Shape("Terms of a sum of products", 10_000, "output y = A", " + (A .+ #) * A", ";\n"),
    Shape("Lines under `grad`", 10_000, "fn f(t) {\nlet s = t;\n", "s = sin(s) * t + #;\n", "return s;\n}\noutput y = grad(f)(x);\n"),
    Shape("Branches under `grad`", 1_000, "fn f(t) {\nlet s = t;\n", "if s < # { s = s * t + 1; }\n", "return s;\n}\noutput y = grad(f)(x);\n"),
    Shape("Products under `grad`", 5_000, "fn f(M) {\nlet B = M;\n", "B = tanh(B * M);\n", "return sum(B);\n}\noutput Y = grad(f)(A);\n"),
    Shape("Calls under `grad`", 10_000, "fn f0(t) = t;\n", "fn f#(t) = sin(f@(t)) * t;\n", "output y = grad(f#)(x);\n"),
    Shape("Bindings in BAGL", 10_000, "let a0 = 1 in\n", "let a# = a@ + # in\n", "a#\n", suffix=".bagl"),
    Shape("Lines of assembly", 100_000, "push i64 0\n", lambda at: "push i64 #\n" if at % 2 else "add\n", "print\n", suffix=".rr"),
]  # fmt: skip

PAST_A_LIMIT = [
    Shape("Parentheses", 1_000_000, "output y = ", "(", "x", ")", ";\n"),
    Shape("Terms of a sum", 100_000, "output y = x", " + x", ";\n"),
    Shape("Nested branches", 100_000, "", "if x < # {\n", "", "}\n"),
    Shape("Nested loops", 10_000, "", "while x < # {\n", "", "}\n"),
    Shape("Syntax errors", 1_000_000, "", "let = ;\n", ""),
    Shape("Unknown names", 100_000, "", "let a# = b#;\n", ""),
    Shape("Doublings of a type", 60, "fn f0(t) = (t, 1);\n", "fn f#(t) = f@(f@(t));\n", ""),
    Shape("Doublings of a value", 60, "let a0 = x;\n", "let a# = (a@, a@);\n", "print(a#);\n"),
    Shape("Closures, each capturing one more value", 10_000, "fn f0(t) = t;\n", "let a# = x + #;\nfn f#(t) = f@(t) * a#;\n", "output y = f#(x);\n"),
    Shape("Squarings of a size", 20, "fn f0(vector u[n]) = kron(u, vcat(u, 1));\n", "fn f#(vector u[n]) = f@(f@(u));\n", ""),
    Shape("Nested derivatives", 40, "fn f(t) = sin(t) * exp(t * t);\noutput y = ", "grad(", "f", ")", "(x);\n"),
    Shape("Links of `else if` under `grad`", 10_000, "fn f(t) = ", "if t > # then t * t else ", "t;\noutput y = grad(f)(x);\n"),
    Shape("Axes of 100,000 elements", 3, "output y = x * ones(1", ", 100000", ");\n"),
    Shape("Endless recursions", 1, "", "fn f(t) = 1 + f(t * x);\n", "output y = f(x);\n"),
]  # fmt: skip
