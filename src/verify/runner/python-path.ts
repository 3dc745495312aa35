// The Python hooks are found through PYTHONPATH. A command that sets it anew would drop them, and the shim
// cannot put them back for a Python that it does not stand in front of, such as that of a virtual environment.
import { fileEntry, type Tree } from '../../tree/tree.js';
import { type CommandReferences, shellScriptAt } from './command.js';

const ASSIGNMENT = /(?<![\w$'-])PYTHONPATH=(?![^\s;]{0,500}\$\{?PYTHONPATH)(?=[^\s;])/g;

export function keepingPythonHooks(shellText: string): string {
  // biome-ignore lint/suspicious/noTemplateCurlyInString: the shell expands it
  return shellText.replace(ASSIGNMENT, () => 'PYTHONPATH=${DOGFOOD_PYTHON}:');
}

/** The same for the shell scripts that the command leads to. */
export function withPythonHooksKept(tree: Tree, { files }: CommandReferences): Tree {
  const edits = [...files].flatMap((path) => {
    const [script, entry] = [shellScriptAt(tree, path) ?? '', tree.get(path)];
    const kept = keepingPythonHooks(script);
    return entry?.type === 'file' && kept !== script ? [[path, fileEntry(kept, entry.mode)] as const] : [];
  });
  return edits.length === 0 ? tree : new Map([...tree, ...edits]);
}
