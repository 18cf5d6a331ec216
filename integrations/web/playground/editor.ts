// The rig's XML, which is bound again as it is typed, with its problems in place.

import { defaultKeymap, history, historyKeymap } from '@codemirror/commands';
import { xml } from '@codemirror/lang-xml';
import { HighlightStyle, syntaxHighlighting } from '@codemirror/language';
import { type Diagnostic as Mark, lintGutter, setDiagnostics } from '@codemirror/lint';
import { EditorState, type Text } from '@codemirror/state';
import { drawSelection, EditorView, highlightActiveLine, keymap, lineNumbers } from '@codemirror/view';
import { tags } from '@lezer/highlight';
import { type Diagnostic, KinerigError } from 'kinerig';

import { byId, counted, describe, element } from './dom.js';
import { showError } from './notices.js';
import { hasEdits, originalTexts, type Project } from './project.js';

/** The milliseconds after a key in which another is awaited. */
const PAUSE = 450;

const colours = HighlightStyle.define([
  { tag: tags.tagName, color: '#ff9f6b' },
  { tag: tags.attributeName, color: '#9db8ff' },
  { tag: [tags.attributeValue, tags.string], color: '#a5e3bf' },
  { tag: tags.comment, color: '#7b8398' },
  { tag: [tags.angleBracket, tags.definitionOperator], color: '#6b7286' },
]);

const theme = EditorView.theme(
  {
    '&': { height: '100%', fontSize: '12.5px' },
    '&.cm-focused': { outline: 'none' },
    '.cm-scroller': { fontFamily: 'var(--mono)', lineHeight: '1.65', scrollbarWidth: 'thin' },
    '.cm-gutters': { border: '0', backgroundColor: '#0f1117', color: '#596075' },
    '.cm-activeLine': { backgroundColor: '#ffffff08' },
    '.cm-lintRange-error': { backgroundColor: '#ff7b8530' },
  },
  { dark: true },
);

/** A diagnostic's column counts Unicode characters, and its mark runs to the end of the word there. */
function markOf(text: Text, { severity, line, column, message, help }: Diagnostic): Mark {
  const row = text.line(Math.min(Math.max(line, 1), text.lines));
  const before = Array.from(row.text)
    .slice(0, Math.max(column - 1, 0))
    .join('');
  const word = /^<?\/?[^\s"'<>=]*/.exec(row.text.slice(before.length))?.[0] ?? '';
  const from = row.from + before.length;
  return {
    from,
    to: Math.min(from + Math.max(word.length, 1), row.to),
    severity,
    message: [message, help].filter(Boolean).join('\n'),
  };
}

export class RigEditor {
  private readonly view = new EditorView({ parent: byId('editor') });
  private readonly chooser = byId('file', HTMLSelectElement);
  private project: Project | undefined;
  private problems: readonly Diagnostic[] = [];
  private timer = 0;

  /** @param bind Binds the project's texts, and gives the warnings or throws the errors. */
  constructor(private readonly bind: () => readonly Diagnostic[]) {
    this.chooser.onchange = () => {
      this.showFile(this.chooser.value);
    };
    byId('revert').onclick = () => {
      if (this.project) this.replace(originalTexts(this.project.files));
    };
  }

  open(project: Project, warnings: readonly Diagnostic[]): void {
    clearTimeout(this.timer);
    this.project = project;
    this.problems = warnings;
    const paths = [...project.texts.keys()];
    this.chooser.replaceChildren(...paths.map((path) => new Option(path.slice(path.lastIndexOf('/') + 1), path)));
    this.showFile(project.rig);
  }

  /** Puts texts in place of those of the same paths. For the file that is shown, that can be undone. */
  replace(texts: ReadonlyMap<string, string>): void {
    for (const [path, text] of texts) this.project?.texts.set(path, text);
    const insert = texts.get(this.chooser.value);
    if (insert !== undefined) this.view.dispatch({ changes: { from: 0, to: this.view.state.doc.length, insert } });
    this.check();
  }

  private showFile(path: string): void {
    const onEdit = EditorView.updateListener.of((update) => {
      if (!update.docChanged) return;
      this.project?.texts.set(path, update.state.doc.toString());
      clearTimeout(this.timer);
      this.timer = window.setTimeout(() => {
        this.check();
      }, PAUSE);
    });
    const extensions = [
      [lintGutter(), lineNumbers(), drawSelection(), highlightActiveLine(), EditorView.lineWrapping, theme],
      [history(), keymap.of([...defaultKeymap, ...historyKeymap]), onEdit],
      [
        xml({ autoCloseTags: false }),
        syntaxHighlighting(colours),
        EditorView.contentAttributes.of({ 'aria-label': path }),
      ],
    ];
    this.chooser.value = path;
    this.view.setState(EditorState.create({ doc: this.project?.texts.get(path), extensions }));
    this.showProblems();
  }

  private check(): void {
    clearTimeout(this.timer);
    try {
      this.problems = this.bind();
    } catch (error) {
      if (error instanceof KinerigError) this.problems = error.diagnostics;
      else showError('The rig could not be loaded', error);
    }
    this.showProblems();
  }

  private showProblems(): void {
    const { view, problems } = this;
    const own = problems.filter(({ file }) => file === this.chooser.value);
    view.dispatch(
      setDiagnostics(
        view.state,
        own.map((problem) => markOf(view.state.doc, problem)),
      ),
    );
    const errors = problems.filter(({ severity }) => severity === 'error').length;
    const status = byId('status');
    status.textContent =
      errors > 0 ? `${counted(errors, 'error')}; the last good rig runs on` : 'Running. Edits apply as you type';
    status.classList.toggle('failed', errors > 0);
    byId('revert', HTMLButtonElement).disabled = !this.project || !hasEdits(this.project);
    const rows = problems.map((problem) => {
      const row = element('button', problem.severity, ...describe(problem));
      row.onclick = () => {
        this.goTo(problem);
      };
      return row;
    });
    byId('problems').replaceChildren(...rows);
  }

  private goTo(problem: Diagnostic): void {
    if (!this.project?.texts.has(problem.file)) return;
    if (problem.file !== this.chooser.value) this.showFile(problem.file);
    this.view.dispatch({ selection: { anchor: markOf(this.view.state.doc, problem).from }, scrollIntoView: true });
    this.view.focus();
  }
}
