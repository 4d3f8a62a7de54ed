import { window, workspace } from "vscode";
import { LanguageClient } from "vscode-languageclient/node";

let client: LanguageClient | undefined;

export async function activate(): Promise<void> {
  const command = workspace.getConfiguration("matrixlang").get("path", "matrixc");
  const documentSelector = [{ language: "matrixlang" }, { language: "bagl" }];
  const starting = new LanguageClient(
    "matrixlang",
    "MatrixLang",
    { command, args: ["lsp"] },
    { documentSelector },
  );
  try {
    await starting.start();
    client = starting;
  } catch (error) {
    void window.showErrorMessage(
      `Cannot start '${command} lsp' (${String(error)}). Install matrixc, or set matrixlang.path.`,
    );
  }
}

export async function deactivate(): Promise<void> {
  await client?.stop();
}
