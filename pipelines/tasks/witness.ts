import { renderTemplate } from '../../featurebench/package-files.js';
import type { Task } from './task.js';

// JSON's string syntax is a subset of Python's.
const pythonString = JSON.stringify;

export function witnessScript(factory: string, observer: string): string {
  const values = { factory: pythonString(factory), observer: pythonString(observer) };
  return renderTemplate('pipelines/tasks/witness-script.py.mustache', values);
}

/** A harness that fires when the task's witness sees anything but gold's output, or null if it has no witness. */
export function witnessHarness(task: Task): string | null {
  const { witness_factory: factory, witness_observer: observer, actual_gold_output: recorded } = task;
  const script = factory && observer ? witnessScript(factory, observer) : task.witness_script;
  if (!script || !recorded) return null;
  const values = { script: pythonString(script), recorded: pythonString(recorded.trimEnd()) };
  return renderTemplate('pipelines/tasks/witness-harness.py.mustache', values);
}
