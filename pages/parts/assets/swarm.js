// Plays recorded searches as a grid of members (columns) by predictors or settings (rows).
// Playback has its own clock, so a run never waits for it. User text is set only as text nodes.
const FRAME_MS = 220;
const MAX_REPLAY_MS = 30000;
const LIVE_SPEED = 2.5;
const TICK_MS = 25;
// The browser shares its CPU with a live run, so it draws fewer frames and no transitions.
const LIVE_TICK_MS = 150;
const MAX_NAMES = 24;
const clampToUnit = (value) => Math.max(0, Math.min(1, value));
const prefersReducedMotion = () => matchMedia("(prefers-reduced-motion: reduce)").matches;

function createElement(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

const createDiv = (name, ...children) => createElement("div", `swarm-${name}`, ...children);

// Turns each frame's changes into a full snapshot, so that any frame can be drawn directly.
function expandFrames(frames) {
  let previous = { members: [] };
  return frames.map(([count, updates, best]) => {
    const members = previous.members.map((member, index) => ({ ...member, source: index }));
    for (const [index, source, cost, position] of updates) members[index] = { source, cost, position };
    return (previous = { count, members, best: best ?? previous.best });
  });
}

class SwarmPlayer {
  constructor(parent) {
    this.grid = createDiv("grid");
    this.grid.setAttribute("role", "img");
    this.grid.ariaLabel = "The candidates in the search. The best is named below.";
    this.legend = createDiv("legend");
    this.button = createElement("button", "");
    this.slider = Object.assign(createElement("input", ""), { type: "range", ariaLabel: "Position in the search" });
    this.select = Object.assign(createElement("select", ""), { ariaLabel: "Search to replay" });
    this.bestTitle = createElement("strong", "");
    this.bestNames = createElement("span", "");
    this.cursor = createDiv("cursor");
    this.placeholder = createDiv("placeholder", "Waiting for the first candidates");
    const controls = createDiv("controls", this.button, this.slider, this.select);
    this.content = createElement("div", "", this.grid, this.legend, controls, createDiv("summary", this.bestTitle, this.bestNames));
    this.root = parent.appendChild(createElement("div", "swarm", this.placeholder, this.content));
    this.root.player = this;

    this.button.onclick = () => {
      this.isFollowing = false;
      if (!this.isPlaying && this.isFinished) this.playhead = 0;
      this.setPlaying(!this.isPlaying);
    };
    this.slider.oninput = () => {
      this.isFollowing = false;
      this.playhead = this.slider.valueAsNumber;
      this.setPlaying(false);
    };
    this.select.onchange = () => {
      this.isFollowing = false;
      this.openSearch(this.data.searches[this.select.selectedIndex], this.isPlaying ? 0 : Infinity);
    };
    new ResizeObserver(() => setTimeout(() => this.search && this.drawCursor(), 200)).observe(this.root);
  }

  get lastIndex() {
    return this.frames.length - 1;
  }

  get isFinished() {
    return this.playhead >= this.lastIndex && this.frames.at(-1).count >= this.data.budget;
  }

  get frameMs() {
    const expectedFrameCount = (this.frames.length * this.data.budget) / this.frames.at(-1).count;
    // Slower at the start, where most of the converging happens.
    const speed = 2 * Math.sqrt(this.frames[Math.floor(this.playhead)].count / this.data.budget);
    return Math.min(FRAME_MS, MAX_REPLAY_MS / expectedFrameCount) / speed / (this.isFollowing ? LIVE_SPEED : 1);
  }

  setData(data) {
    if (data.id !== this.data?.id) {
      Object.assign(this, { search: null, isPlaying: false, isFollowing: data.isLive });
      this.cursor.remove();
    }
    this.data = data;
    this.root.classList.toggle("live", data.isLive);
    const { searches } = data;
    this.placeholder.hidden = searches.length > 0;
    this.content.hidden = !searches.length;
    if (!searches.length) return;
    // Replacing the options would close the list while the user is choosing from it.
    searches.forEach(({ label }, index) => {
      if (this.select.options[index]?.text !== label) this.select.options[index] = new Option(label);
    });
    this.select.length = searches.length;
    const current = searches.find(({ fold }) => fold === this.search?.fold);
    if (current) {
      this.openSearch(current, this.playhead);
    } else {
      this.openSearch(searches.at(-1), this.isFollowing ? 0 : Infinity);
      this.setPlaying(this.isFollowing);
    }
  }

  openSearch(search, playhead) {
    this.search = search;
    this.frames = expandFrames(search.frames);
    this.playhead = Math.min(playhead, this.lastIndex);
    this.select.selectedIndex = this.data.searches.indexOf(search);
    this.slider.max = this.lastIndex;
    const memberCount = this.frames.at(-1).members.length;
    const layout = JSON.stringify([search.rows, search.groups, memberCount]);
    if (layout !== this.layout) this.buildGrid(memberCount);
    this.layout = layout;
    this.drawFrame();
  }

  buildGrid(memberCount) {
    const { rows, groups, hiddenRowCount } = this.search;
    const createColumn = () => createDiv("member", createDiv("score"), ...rows.map(() => createDiv("cell")));
    const createGroup = (label, columns) => {
      const heading = createDiv(columns.length < 3 ? "heading narrow" : "heading", label);
      const group = createDiv("group", heading, createDiv("members", ...columns));
      group.style.setProperty("--size", columns.length);
      return group;
    };
    this.labels = rows.map(([, title]) => Object.assign(createDiv("label", title), { title }));
    this.bestColumn = createColumn();
    this.columns = Array.from({ length: memberCount }, createColumn);
    const bestGroup = createGroup("Best", [this.bestColumn]);
    bestGroup.classList.add("best");
    const scoreLabel = createDiv("score", "Search score", createElement("br", ""), "(lower is better)");
    this.grid.replaceChildren(createDiv("labels", createDiv("heading"), scoreLabel, ...this.labels), bestGroup);
    const remaining = [...this.columns];
    for (const [label, size] of [...groups, ["Candidates", Infinity]]) {
      if (remaining.length) this.grid.append(createGroup(label, remaining.splice(0, size)));
    }
    this.grid.classList.toggle("tuning", !this.data.isSelection);
    this.grid.style.setProperty("--row-count", rows.length);
    this.legend.textContent = [
      "Shaded columns have just moved.",
      this.data.isSelection ? "Grey dots are not in the best set." : "",
      hiddenRowCount ? `Showing ${rows.length} of the ${rows.length + hiddenRowCount} predictors searched.` : "",
    ].join(" ");
  }

  setPlaying(isPlaying) {
    this.isPlaying = isPlaying;
    clearTimeout(this.timer);
    this.drawFrame();
    if (isPlaying) this.scheduleTick(performance.now());
  }

  scheduleTick(previousTime) {
    this.timer = setTimeout(() => {
      if (!this.root.isConnected) return;
      const time = performance.now();
      this.scheduleTick(time);
      this.advance(time - previousTime);
    }, this.data.isLive ? LIVE_TICK_MS : TICK_MS);
  }

  advance(elapsedMs) {
    if (this.isFinished) {
      // A live run moves on to its latest search, and so ends on the final model's.
      const latest = this.data.searches.at(-1);
      if (this.isFollowing && latest !== this.search) this.openSearch(latest, 0);
      else if (!(this.isFollowing && this.data.isLive)) this.setPlaying(false);
      return;
    }
    const previousIndex = Math.floor(this.playhead);
    const step = this.isFollowing && prefersReducedMotion() ? Infinity : elapsedMs / this.frameMs;
    this.playhead = Math.min(this.playhead + step, this.lastIndex);
    if (Math.floor(this.playhead) === previousIndex) return;
    this.drawFrame();
    if (!this.data.isLive && !prefersReducedMotion()) this.slideMembers();
  }

  // A coordinate from 0 to 1. See `EncodedPosition` in development_history.py.
  readValue(position, dimension) {
    const readByte = (index) => parseInt(position.slice(2 * index, 2 * index + 2), 16);
    return this.data.isSelection ? (readByte(dimension >> 3) >> (7 - (dimension & 7))) & 1 : readByte(dimension) / 255;
  }

  drawFrame() {
    const index = Math.floor(this.playhead);
    const { count, members, best } = this.frames[index];
    const { isSelection, budget } = this.data;
    const { rows, costRange: [low, high] } = this.search;
    const isInBest = rows.map(([dimension]) => !isSelection || this.readValue(best.position, dimension) > 0);
    const drawColumn = (column, member) => {
      column.classList.toggle("empty", !member);
      if (!member) return;
      const [score, ...cells] = column.children;
      column.classList.toggle("moved", member.source === null);
      score.style.setProperty("--cost", Math.sqrt(clampToUnit((member.cost - low) / (high - low))));
      cells.forEach((cell, row) => {
        cell.style.setProperty("--value", this.readValue(member.position, rows[row][0]));
        cell.classList.toggle("in-best", isInBest[row]);
      });
    };
    drawColumn(this.bestColumn, best);
    this.columns.forEach((column, member) => drawColumn(column, members[member]));
    this.labels.forEach((label, row) => label.classList.toggle("in-best", isInBest[row]));

    const progress = `${count.toLocaleString("en")} of ${budget.toLocaleString("en")} candidates`;
    const heading = count < budget ? `Best after ${progress}` : `Best of ${count.toLocaleString("en")} candidates`;
    const size = `${best.names.length} predictor${best.names.length === 1 ? "" : "s"}`;
    const omitted = best.names.length > MAX_NAMES ? [`and ${best.names.length - MAX_NAMES} more`] : [];
    this.bestTitle.textContent = `${heading}${isSelection ? `: ${size}` : ""}`;
    this.bestNames.textContent = [...best.names.slice(0, MAX_NAMES), ...omitted].join("\u00a0· ");
    this.slider.value = index;
    this.slider.ariaValueText = progress;
    this.button.textContent = this.isPlaying ? "Pause" : this.isFinished ? "Replay" : "Play";
    this.drawCursor();
  }

  // Members that were reordered or copied slide from their previous column.
  slideMembers() {
    const offsets = this.columns.map((column) => column.offsetLeft);
    this.frames[Math.floor(this.playhead)].members.forEach(({ source }, index) => {
      if (source === null || source === index) return;
      const keyframes = { translate: [`${offsets[source] - offsets[index]}px`, "0px"] };
      this.columns[index].animate(keyframes, { duration: Math.min(280, 2.5 * this.frameMs), easing: "ease-out" });
    });
  }

  // An overlay, because a Plotly redraw for each frame would be too slow.
  drawCursor() {
    const chart = document.querySelector(this.data.chartSelector);
    const area = chart?.querySelector(".nsewdrag")?.getBoundingClientRect();
    if (!area || this.isFollowing || this.playhead >= this.lastIndex) return this.cursor.remove();
    const [start, end] = chart.layout.xaxis.range;
    const { count } = this.frames[Math.floor(this.playhead)];
    const offset = area.width * clampToUnit((Math.log10(count) - start) / (end - start));
    const origin = chart.getBoundingClientRect();
    Object.assign(this.cursor.style, {
      left: `${area.left - origin.left + offset}px`,
      top: `${area.top - origin.top}px`,
      width: `${area.width - offset}px`,
      height: `${area.height}px`,
    });
    if (this.cursor.parentNode !== chart) chart.append(this.cursor);
  }
}

export default function ({ parentElement, data }) {
  (parentElement.querySelector(".swarm")?.player ?? new SwarmPlayer(parentElement)).setData(data);
}
