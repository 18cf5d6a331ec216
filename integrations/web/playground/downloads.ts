// Saving a character's files.

import { cook } from 'kinerig/tools';
import { zipSync } from 'three/addons/libs/fflate.module.js';

import { byId, element } from './dom.js';
import { runTask } from './notices.js';
import { editedFiles, type Project } from './project.js';

function save(name: string, bytes: Uint8Array): void {
  const url = URL.createObjectURL(new Blob([bytes as Uint8Array<ArrayBuffer>], { type: 'application/octet-stream' }));
  Object.assign(element('a'), { href: url, download: name }).click();
  setTimeout(() => {
    URL.revokeObjectURL(url);
  }, 60_000);
}

export function connectDownloads(current: () => Project): void {
  byId('save-zip').onclick = () => {
    const project = current();
    save(`${project.stem}.zip`, zipSync(editedFiles(project), { level: 1 }));
  };
  byId('save-report').onclick = () => {
    const { stem, files } = current();
    save(`${stem}-report.html`, files['report.html']);
  };
  byId('save-cooked').onclick = () => {
    const project = current();
    void runTask('Cooking the rig', 'The rig could not be cooked', async (task) => {
      task.onProgress('compressing its clips');
      const { bytes } = await cook(project.rig, project.model, editedFiles(project), task);
      save(`${project.stem}.krig`, bytes);
    });
  };
}
