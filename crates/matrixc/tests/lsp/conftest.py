"""An editor with a folder of files, on a client that checks the server's answers against the protocol."""

import asyncio
import os

import pytest
import pytest_lsp
from lsprotocol import types


def position(text, offset):
    before = text[:offset].split("\n")
    return types.Position(len(before) - 1, len(before[-1].encode("utf-16-le")) // 2)


class Editor:
    def __init__(self, client, folder):
        self.client, self.folder, self.texts = client, folder, {}

    def uri(self, name="p.mx"):
        return (self.folder / name).as_uri()

    async def type(self, text, name="p.mx"):
        """Replaces the text, in which `|` marks the cursor, and gives the document with that position."""
        uri, cursor, text = self.uri(name), position(text, max(text.find("|"), 0)), text.replace("|", "", 1)
        if uri in self.texts:
            whole = types.Range(types.Position(0, 0), position(self.texts[uri], len(self.texts[uri])))
            change = types.TextDocumentContentChangePartial(whole, text)
            document = types.VersionedTextDocumentIdentifier(version=2, uri=uri)
            self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))
        else:
            item = types.TextDocumentItem(uri, "matrixlang", 1, text)
            self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        self.texts[uri] = text
        self.client.diagnostics.pop(uri, None)
        await self.diagnostics(name)
        return {"text_document": types.TextDocumentIdentifier(uri), "position": cursor}

    async def diagnostics(self, name="p.mx"):
        async with asyncio.timeout(60):
            while self.uri(name) not in self.client.diagnostics:
                await asyncio.sleep(0.001)
        return self.client.diagnostics[self.uri(name)]

    async def hover(self, text, name="p.mx"):
        found = await self.client.text_document_hover_async(types.HoverParams(**await self.type(text, name)))
        return found and found.contents.value


@pytest_lsp.fixture(config=pytest_lsp.ClientServerConfig(server_command=[os.environ["MATRIXC"], "lsp"]))
async def client(lsp_client: pytest_lsp.LanguageClient, tmp_path):
    capabilities = pytest_lsp.client_capabilities("visual-studio-code")
    await lsp_client.initialize_session(types.InitializeParams(capabilities, root_uri=tmp_path.as_uri()))
    yield
    await lsp_client.shutdown_session()


@pytest.fixture
def editor(client, tmp_path):
    return Editor(client, tmp_path)
