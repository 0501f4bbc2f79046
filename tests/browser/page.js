// Runs inside JupyterLab: what the tests ask of the open notebook.
window.course = {
  panel: null,

  async open(path) {
    await this.watch(await jupyterapp.commands.execute("docmanager:open", { path }));
  },

  async watch(panel) {
    await panel.context.ready;
    await panel.revealed;
    await panel.sessionContext.ready;
    const kernel = panel.sessionContext.session.kernel;
    await kernel.info;
    Object.assign(this, { panel, sent: 0, unanswered: new Set(), complaints: new Set() });
    kernel.anyMessage.connect((_, { msg, direction }) => this.listen(msg, direction));
  },

  // What goes wrong in a widget's callback reaches no cell, so the kernel's messages are read.
  listen({ header, parent_header, content }, direction) {
    if (direction === "send") {
      if (header.msg_type === "comm_msg" && ["update", "custom"].includes(content.data.method)) {
        this.sent += 1;
        this.unanswered.add(header.msg_id);
      }
    } else if (content.execution_state === "idle") {
      this.unanswered.delete(parent_header.msg_id);
    } else if (this.unanswered.has(parent_header.msg_id)) {
      const complain = (text) => this.complaints.add(`in a widget's callback: ${text}`);
      if (header.msg_type === "error") complain(`${content.ename}: ${content.evalue}`);
      if (content.name === "stderr") complain(content.text);
    }
  },

  // Resolves once the kernel has dealt with all that the controls sent, and the page has drawn it.
  async settle() {
    for (let calm = 0; calm < 3; calm = this.unanswered.size ? 0 : calm + 1) {
      await new Promise(requestAnimationFrame);
    }
    // The next move would wipe out the note that a widget shows when its drawing fails.
    for (const { textContent } of this.all(".course-picture")) {
      if (textContent.includes("could not be drawn")) this.complaints.add(textContent);
    }
  },

  async close() {
    const { panel } = this;
    await panel.sessionContext.shutdown();
    panel.context.model.dirty = false;
    panel.dispose();
  },

  all(selector) {
    return [...this.panel.content.node.querySelectorAll(selector)];
  },

  loading() {
    const empty = (node) => !node.firstChild || node.textContent === "Loading widget...";
    const views = this.all(".jp-OutputArea-output.lm-Panel");
    return (
      views.some(empty) ||
      this.all("img").some((image) => !image.complete) ||
      this.panel.content.widgets.some(
        (cell) => cell.model.type === "markdown" && !cell.node.querySelector(".jp-RenderedMarkdown *"),
      )
    );
  },

  // Each is [the element, the text]. A price such as $24 is not mathematics.
  rawLatex() {
    const latex = /\\[a-zA-Z]{2,}|\$\$|\$[^\s$\d][^$]*\$/;
    const lineBreaks = /\\n(?!abla|eq)/g; // as in a model's reply, which only an output can show
    return this.all(".jp-RenderedMarkdown, .jp-RenderedHTML, .jp-RenderedLatex, .jupyter-widgets")
      .filter((root) => !root.parentElement.closest(".jupyter-widgets"))
      .flatMap((root) => {
        const found = [];
        const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
        while (walker.nextNode()) {
          const { parentElement, data } = walker.currentNode;
          const literal = parentElement.closest("code, pre, style, svg, textarea, mjx-container");
          const text = root.matches(".jp-RenderedMarkdown") ? data : data.replace(lineBreaks, "n");
          if (!literal && latex.test(text)) found.push([parentElement, data]);
        }
        return found;
      });
  },

  typesetting() {
    return this.rawLatex().some(([, text]) => text.includes("$"));
  },

  problems(live) {
    const cells = this.panel.content.widgets;
    const found = new Map();
    const add = (what, node, detail = node.textContent) => {
      const number = cells.findIndex((cell) => cell.node.contains(node)) + 1;
      const text = `cell ${number}: ${what}: ${detail.trim().replace(/\s+/g, " ").slice(-200)}`;
      if (!found.has(`${number} ${what}`)) found.set(`${number} ${what}`, text);
    };

    for (const cell of cells.filter((cell) => cell.model.type === "code")) {
      const meant = (cell.model.getMetadata("tags") ?? []).includes("raises-exception");
      for (const output of cell.model.outputs.toJSON()) {
        if (output.output_type === "error" && !meant)
          add("error", cell.node, `${output.ename}: ${output.evalue}`);
        if (output.name === "stderr") add("stderr", cell.node, [output.text].flat().join(""));
      }
    }
    for (const node of this.all(".jp-OutputArea-output")) {
      if (!node.checkVisibility()) continue; // a picture has taken its place
      if (/Error displaying widget|model not found|Loading widget\.\.\./.test(node.textContent))
        add("widget failure", node);
    }
    for (const node of this.all(".course-picture")) {
      if (/="[^"]*\bnan\b/.test(node.innerHTML.replace(/aria-label="[^"]*"/g, "")))
        add("widget failure", node, "a shape is drawn at NaN");
    }
    const broken = '.jupyter-widgets-error-widget, .jupyter-widgets [data-mime-type$="stderr"]';
    for (const node of this.all(broken)) add("widget failure", node);

    for (const [node, text] of this.rawLatex()) add("unrendered LaTeX", node, text);
    for (const node of this.all('mjx-merror, mjx-mtext[style*="color: red"]'))
      add("bad LaTeX", node, node.title || node.closest("mjx-container").textContent);

    const boxes = `.jp-RenderedMarkdown, .jp-OutputArea-output, .jp-OutputArea-output :is(div, pre),
      .jp-RenderedMarkdown pre, .cm-scroller, .widget-label, mjx-container[display]`;
    for (const node of this.all(boxes)) {
      const extra = node.scrollWidth - node.clientWidth;
      const clips = getComputedStyle(node).overflowX !== "visible";
      if (clips && node.clientWidth > 1 && extra > 2)
        add("too wide", node, `by ${extra} px: ${node.innerText.slice(0, 60)}`);
    }

    for (const node of this.all(":is(.jp-OutputArea-output, .jp-RenderedMarkdown) :is(img, svg)")) {
      if (node.tagName === "IMG" && !node.naturalWidth) add("broken picture", node, node.alt);
      // JupyterLab does not pass on the alt text of a stored PNG; tests/notebooks checks that one.
      if (!live || node.closest("mjx-container, [aria-hidden=true]")) continue;
      if (node.parentElement.closest("svg") || node.getBoundingClientRect().width < 40) continue;
      const label = node.closest("[role=img][aria-label]")?.getAttribute("aria-label");
      if (!(node.alt || label || node.querySelector(":scope > title")?.textContent)?.trim())
        add("figure without alt text", node, "JupyterLab passes it on only in a text/html output");
    }
    return [...found.values(), ...this.complaints];
  },

  // Where each screenful starts: at the top of a cell, unless that wastes too much of the screen.
  screens() {
    const { scrollTop, scrollHeight, clientHeight } = this.panel.content.outerNode;
    const origin = this.panel.content.outerNode.getBoundingClientRect().top - scrollTop;
    const tops = this.all(".jp-Cell").map((cell) => cell.getBoundingClientRect().top - origin);
    const starts = [0];
    for (let at = 0; at + clientHeight < scrollHeight; starts.push(at)) {
      const cut = tops.findLast((top) => top > at + clientHeight / 2 && top <= at + clientHeight);
      at = Math.floor(cut ?? at + clientHeight - 60);
    }
    return starts;
  },
};
