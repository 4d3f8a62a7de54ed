import asyncio
import re
from pathlib import Path

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

pytestmark = pytest.mark.asyncio
DATA = "input matrix X[100, 3] in [0, 1];\ninput vector y[100];\n"
EVERYWHERE = types.Range(types.Position(0, 0), types.Position(9999, 0))


def start(place):
    return place.range.start.line, place.range.start.character


async def errors(editor, text):
    await editor.type(text)
    return [(*start(found), found.message.split("\n")[0]) for found in await editor.diagnostics()]


async def rename(editor, text, name):
    asked = types.RenameParams(new_name=name, **await editor.type(text))
    changes = (await editor.client.text_document_rename_async(asked)).changes
    return {Path(uri).name: [start(edit) for edit in edits] for uri, edits in changes.items()}


async def test_diagnostics_follow_the_text(editor):
    assert await errors(editor, DATA + "print(X * y);") == [
        (2, 8, "cannot multiply Matrix<100x3> by Vector<100>")
    ]
    [found] = await editor.diagnostics()
    assert "help: `X' * y` fits" in found.message
    assert [start(note.location) for note in found.related_information] == [(0, 13), (1, 13)]
    assert await errors(editor, DATA + "print(X' * y);") == []
    assert [line for line, *_ in await errors(editor, "vector v[3];\nprint(v[1..5]);")] == [1]


@pytest.mark.parametrize(
    "half", ["let a = X *", "let a = sum(X,", "let a = ;", "let a = 2 @ 3;", "let a = X"]
)
async def test_a_half_typed_line_hides_no_other_error_and_causes_none(editor, half):
    found = await errors(editor, f"{DATA}{half}\nlet b = a * X;\nprint(b);\nprint(X * y);")
    assert len(found) == 2
    assert found[1] == (5, 8, "cannot multiply Matrix<100x3> by Vector<100>")


async def test_positions_count_utf16_units(editor):
    text = '\ufeffprint("é😀", a);\r\n/* 😀 */ print(b);'
    assert [found[:2] for found in await errors(editor, text)] == [(0, 14), (1, 15)]
    assert "a: Scalar" in await editor.hover('let a = 1; print("😀😀😀😀", |a, "😀");')


async def test_hover_tells_type_range_structure_and_cost(editor):
    shown = await editor.hover(DATA + "let G = X' * X;\nprint(|G, y);")
    for part in ["G: Matrix<3x3>", "`[0, 100", "symmetric", f"{3 * 3 * 199:,} operations"]:
        assert part in shown
    assert "X' * y: Vector<3>" in await editor.hover(DATA + "print(X' |* y);")
    assert "Taking n to be 100" in await editor.hover("input vector v[n];\noutput |s = sum(v);")
    assert "`[1, 7]`" in await editor.hover("input bool c; let |a = 1; if c { a = 7; } print(a);")
    assert "lower factor" in await editor.hover("print(chol|esky(identity(2)));")
    assert "v: Vector<3>" in await editor.hover("fn f(matrix A[3, 3]) {\n let v = A[0];\n return A * |v +")
    assert "float -> float" in await editor.hover("let |f = fn x -> x * 2.0 in f (", "p.bagl")


async def test_hover_tells_costs_beside_derivatives(editor):
    async def cost(text):
        found = re.search(r"([\d,]+) operation", await editor.hover("input matrix X[100, 3];\n" + text))
        return found and int(found[1].replace(",", ""))

    loss = "fn loss(vector w[3]) { let r = X * w; return sum(r .* r); }\ninput vector w[3];\n"
    uses = "output g = grad(loss)(w); output v = loss(w); output h = hessian(loss)(w);"
    assert await cost(loss.replace("let r", "let |r") + uses) == 100 * 5
    assert await cost(loss + uses.replace("output v", "output |v")) == 100 * 5 + 199
    alone = await cost(loss + "output |g = grad(loss)(w);")
    assert 100 * 5 + 3 * 199 < alone < 2000
    assert await cost(loss + uses.replace("output g", "output |g")) == alone
    assert not await cost(loss + "fn step(v) { let |g = grad(loss)(v); return v - g; } print(step(step(w)));")


@pytest.mark.parametrize("name", ["p.rr", "p.mxb", "p.pl"])
async def test_other_notations_are_refused_by_name(editor, name):
    assert await editor.hover("|push i64 1", name) is None
    [found] = await editor.diagnostics(name)
    assert found.message.startswith(f"'{name}' is ")
    assert found.message.endswith("takes only MatrixLang and BAGL")


async def test_inlay_hints_show_inferred_shapes(editor):
    document = (await editor.type(DATA + "let (Q, R) = qr(X);\nvector z = Q' * y;\nlet w = R *"))[
        "text_document"
    ]
    hints = await editor.client.text_document_inlay_hint_async(types.InlayHintParams(document, EVERYWHERE))
    shown = [(hint.position.line, hint.position.character, hint.label) for hint in hints]
    assert shown == [(2, 6, ": Matrix<100x3>"), (2, 9, ": Matrix<3x3>"), (3, 8, ": Vector<3>")]


async def test_definition_and_references_respect_scopes(editor):
    at = await editor.type("let a = 1;\nfn f(a) = (a) + |a;\nprint(f(a));")
    assert start(await editor.client.text_document_definition_async(types.DefinitionParams(**at))) == (1, 5)
    asked = types.ReferenceParams(context=types.ReferenceContext(False), **at)
    assert [start(use) for use in await editor.client.text_document_references_async(asked)] == [
        (1, 11),
        (1, 16),
    ]


async def test_rename_reaches_the_files_that_import(editor):
    (editor.folder / "lib.mx").write_text("fn twice(x) = if x > 9 then twice(x / 9) else 2 * x;")
    (editor.folder / "other.mx").write_text('import "lib.mx";\nprint(twice(2));')
    (editor.folder / "apart.mx").write_text("// import\nfn twice(x) = x;")
    found = await rename(editor, 'import "lib.mx";\n\nprint(|twice(1));', "double")
    assert found == {"lib.mx": [(0, 3), (0, 28)], "other.mx": [(1, 6)], "p.mx": [(2, 6)]}


@pytest.mark.parametrize("name", ["b", "f", "sum", "matrix", "two words", "1a"])
async def test_rename_refuses_to_change_a_meaning(editor, name):
    with pytest.raises(JsonRpcException, match=name):
        await rename(editor, "let |a = 1;\nfn f(b) = a + sum(b);\nprint(f(2));", name)


async def test_an_unsaved_import_is_what_counts(editor):
    (editor.folder / "lib.mx").write_text("fn f(x) = x;")
    assert await errors(editor, 'import "lib.mx";\nprint(f(1));') == []
    editor.client.diagnostics.clear()
    await editor.type("fn f(x, y) = x + y;", "lib.mx")
    assert "takes 2 arguments" in (await editor.diagnostics())[0].message


async def test_completion_offers_what_is_in_scope(editor):
    at = await editor.type(
        "let early = 1;\nfn g(gone) = 1;\nfn f(vector v[n]) {\n let own = |\n}\nlet late = 2;"
    )
    items = await editor.client.text_document_completion_async(types.CompletionParams(**at))
    details = {item.label: item.detail for item in items}
    assert details["v"] == "Vector<n>"
    assert {"early", "g", "f", "n", "cholesky", "while"} <= details.keys()
    assert not {"gone", "own", "late"} & details.keys()


@pytest.mark.parametrize(
    ("text", "label", "parameter"),
    [
        ("fn f(vector v[n], k) = k * v;\nlet a = f({1, 2}, |", "f(v: Vector<n>, k)", 1),
        ("print(sum(max(1, 2), (|)));", "sum(x, axis)", 1),
        ("print(solve({1, |", "solve(A, B)", 0),
    ],
)
async def test_signature_help_follows_the_commas(editor, text, label, parameter):
    asked = types.SignatureHelpParams(**await editor.type(text))
    found = await editor.client.text_document_signature_help_async(asked)
    assert (found.signatures[found.active_signature].label, found.active_parameter) == (label, parameter)


async def test_formatting(editor):
    for text, expected in [("print( 1+2 );", ["print(1 + 2);\n"]), ("print(1);\n", []), ("print(", [])]:
        asked = types.DocumentFormattingParams(
            (await editor.type(text))["text_document"], types.FormattingOptions(4, True)
        )
        assert [
            edit.new_text for edit in await editor.client.text_document_formatting_async(asked) or []
        ] == expected


@pytest.mark.parametrize("example", ["conjugate_gradient.mx", "markov.bagl"])
async def test_a_program_is_served_at_every_stage_of_its_typing(editor, example):
    text, client = (Path(__file__).parents[4] / "examples" / example).read_text(), editor.client
    for length in range(0, len(text), 3):
        at = await editor.type(text[:length] + "|", example)
        items, *_ = await asyncio.gather(
            client.text_document_completion_async(types.CompletionParams(**at)),
            client.text_document_hover_async(types.HoverParams(**at)),
            client.text_document_signature_help_async(types.SignatureHelpParams(**at)),
            client.text_document_inlay_hint_async(types.InlayHintParams(at["text_document"], EVERYWHERE)),
        )
        assert "_missing_" not in str([items, await editor.diagnostics(example)])
