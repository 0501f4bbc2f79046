// Runs in each page that edits a file, and lets one save finish before the next one starts.
//
// JupyterLab takes a save that overlaps another for a change made elsewhere, and offers to revert
// the student's work. With an autosave every two seconds, Ctrl+S would meet that now and then.

while (!window.jupyterapp?.shell.currentWidget?.context)
  await new Promise((resolve) => setTimeout(resolve, 50));

const { context } = jupyterapp.shell.currentWidget;
const save = context.save.bind(context);
let running = null;

context.save = async () => {
  if (!running) return (running = save().finally(() => (running = null)));
  await running; // if the student cancels it, the saves that wait for it are cancelled too
  if (context.model.dirty) await context.save();
};
