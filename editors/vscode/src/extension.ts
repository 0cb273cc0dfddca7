import { commands, type ExtensionContext, window, workspace } from "vscode";
import { LanguageClient } from "vscode-languageclient/node";

let client: LanguageClient | undefined;

export async function activate(context: ExtensionContext): Promise<void> {
  context.subscriptions.push(
    commands.registerCommand("dscc.restart", restart),
    workspace.onDidChangeConfiguration(async (change) => {
      if (change.affectsConfiguration("dscc.path")) {
        await restart();
      }
    }),
  );
  await restart();
}

export async function deactivate(): Promise<void> {
  if (client?.isRunning()) {
    await client.stop();
  }
}

async function restart(): Promise<void> {
  await deactivate();
  const command = workspace.getConfiguration("dscc").get("path", "dscc");
  client = new LanguageClient(
    "dscc",
    { command, args: ["lsp"] },
    { documentSelector: [{ scheme: "file", language: "dscc" }] },
  );
  try {
    await client.start();
  } catch {
    void window.showErrorMessage(`Could not run "${command} lsp". Install dscc, or set dscc.path to where it is.`);
  }
}
