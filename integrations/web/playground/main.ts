// The playground: one character on a stage, and what the user does with it.

import { type Diagnostic, init } from 'kinerig';
import { setup } from 'kinerig/tools';

import { Actor } from './actor.js';
import { showControls } from './controls.js';
import { byId, connectTabs } from './dom.js';
import { connectDownloads } from './downloads.js';
import { RigEditor } from './editor.js';
import { connectIntake, type Delivery, type Role, sortFiles } from './intake.js';
import { connectNotices, runTask, showError, type Task } from './notices.js';
import {
  type Bytes,
  fetchHero,
  hasEdits,
  HERO_MODEL,
  originalTexts,
  type Project,
  projectOf,
  type Source,
} from './project.js';
import { Steering } from './steering.js';
import { showFacts, showSummary } from './summary.js';
import { View } from './view.js';

/** A longer pause, as in a hidden tab, is not played. */
const LONGEST_FRAME = 0.25;
const FAILED = 'Those files could not be used';

const isOn = (id: string): boolean => byId(id, HTMLInputElement).checked;

class Playground {
  private readonly view = new View(byId('view', HTMLCanvasElement));
  private readonly steering = new Steering();
  private readonly editor = new RigEditor(() => this.rebind());
  private readonly chooseTab = connectTabs();
  private readonly hero: Project;
  private lastTime = 0;
  private readonly cost = { total: 0, frames: 0, since: 0 };

  constructor(public actor: Actor) {
    this.hero = actor.project;
    this.present();
    actor.rigged.setInput('wave', true);
    connectIntake(
      (delivery, role) => void runTask('Reading your files', FAILED, (task) => this.take(delivery, role, task)),
    );
    connectDownloads(() => this.actor.project);
    const withClips = (clips: (source: Source) => Bytes) => (): void => {
      const { source } = this.actor.project;
      const files = clips(source);
      void runTask('', 'It could not be made to walk', (task) => this.setUp(source, files, Object.keys(files), task));
    };
    byId('borrow').onclick = withClips(() => ({ 'the hero’s clips.glb': this.hero.files[HERO_MODEL] }));
    byId('own').onclick = withClips(({ files, model }) => ({ [model]: files[model] }));
    byId('back').onclick = () => {
      if (this.mayReplace())
        void runTask('Loading the hero', 'The hero could not be loaded', (task) =>
          this.open({ ...this.hero, texts: originalTexts(this.hero.files) }, task),
        );
    };
    byId('hills').onchange = () => {
      this.view.setHills(isOn('hills'));
      const { position } = this.actor.rigged.object;
      position.y = this.view.terrain.heightAt(position.x, position.z);
      this.actor.rigged.teleport();
    };
    requestAnimationFrame(this.frame);
  }

  private async take(delivery: Delivery, role: Role, task: Task): Promise<void> {
    const files = await delivery();
    const paths = Object.keys(files);
    if (paths.length === 1 && /\.xml$/i.test(paths[0])) {
      task.signal.throwIfAborted();
      if (!this.mayReplace()) return;
      this.editor.replace(new Map([[this.actor.project.rig, new TextDecoder().decode(files[paths[0]])]]));
      this.chooseTab('rig');
      return;
    }
    const { model, clips } = await sortFiles(files, role, task);
    if (model) await this.setUp({ files, model }, {}, clips, task);
    else await this.setUp(this.actor.project.source, files, clips, task);
  }

  private async setUp(source: Source, further: Bytes, clips: string[], task: Task): Promise<void> {
    if (!this.mayReplace()) return;
    task.setTitle(`Setting up ${source.model}`);
    // Clips that came later may have the names of the model's files, and be other files.
    const isClash = Object.keys(further).some((path) => path in source.files && source.files[path] !== further[path]);
    const placed = (path: string): string => (isClash ? `clips/${path}` : path);
    const files = {
      ...source.files,
      ...Object.fromEntries(Object.entries(further).map(([path, bytes]) => [placed(path), bytes])),
    };
    const made = await setup(source.model, files, { ...task, clips: clips.map(placed) });
    await this.open(projectOf(source, made), task);
  }

  private mayReplace(): boolean {
    return !hasEdits(this.actor.project) || confirm('This replaces the rig that you have edited. Go on?');
  }

  /** The character that is on the stage stays, unless the new one loads. */
  private async open(project: Project, task: Task): Promise<void> {
    const actor = await Actor.load(project);
    task.signal.throwIfAborted();
    this.actor.leave();
    this.actor = actor;
    this.present();
    this.chooseTab('character');
  }

  private present(): void {
    const { actor } = this;
    actor.enter(this.view);
    showSummary(actor);
    showFacts(actor);
    showControls(actor.rigged.character);
    this.editor.open(actor.project, actor.rigged.rig.warnings);
  }

  private rebind(): readonly Diagnostic[] {
    const { actor } = this;
    actor.reload();
    showFacts(actor);
    showControls(actor.rigged.character);
    return actor.rigged.rig.warnings;
  }

  private readonly frame = (time: number): void => {
    requestAnimationFrame(this.frame);
    const { actor, cost } = this;
    const dt = Math.min((time - this.lastTime) / 1000, LONGEST_FRAME);
    this.lastTime = time;
    actor.skeleton.visible = isOn('skeleton');
    actor.colliders.visible = isOn('colliders');
    cost.total += actor.update(isOn('slow') ? dt / 4 : dt, this.view, this.steering);
    cost.frames++;
    if (time - cost.since > 1000 && cost.frames >= 10) {
      byId('cost').textContent = `Rig ${(cost.total / cost.frames).toFixed(2)} ms`;
      byId('cost').hidden = false;
      Object.assign(cost, { total: 0, frames: 0, since: time });
    }
    this.view.draw(dt, actor.feet());
  };
}

connectNotices();
try {
  const [hero] = await Promise.all([fetchHero(), init()]);
  // For the console: `playground.actor.rigged` is the character.
  Object.assign(window, { playground: new Playground(await Actor.load(hero)) });
} catch (error) {
  showError('The playground could not start', error);
}
byId('loading').hidden = true;
