"use strict";

function startStepper(stepper) {
  const byId = (id) => document.getElementById(id);
  const solutions = JSON.parse(byId("solutions").textContent);
  const board = byId("board");
  let solution, goal, rows, columns, step, pieces, squares;

  function draw(tag, attributes, parent = board) {
    const element = document.createElementNS(board.namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    return parent.appendChild(element);
  }

  const place = (cell) => ({ x: cell % columns, y: Math.floor(cell / columns) });

  function drawGrid() {
    board.replaceChildren();
    board.setAttribute("viewBox", `-0.4 -0.05 ${columns + 0.45} ${rows + 0.45}`);
    squares = [...goal].map((symbol, cell) => {
      const { x, y } = place(cell);
      const shade = symbol === "#" ? "hole" : (x + rows - y) % 2 ? "dark" : "light";
      return draw("rect", { x, y, width: 1, height: 1, class: shade });
    });
    // Browsers refuse tiny fonts, so the labels are set large and scaled down.
    const labels = draw("g", { transform: "scale(0.01)" });
    for (let x = 0; x < columns; x++) {
      const at = { x: 100 * x + 50, y: 100 * rows + 22 };
      draw("text", at, labels).textContent = String.fromCharCode(97 + x);
    }
    for (let y = 0; y < rows; y++) {
      draw("text", { x: -20, y: 100 * y + 50 }, labels).textContent = rows - y;
    }
  }

  function drawPiece(symbol, start) {
    if (symbol !== "0" && symbol !== "1") return null;
    const element = draw("g", { class: `piece ${symbol === "1" ? "black" : "white"}` });
    const [outline, detail] = solution.shape;
    draw("path", { d: outline }, element);
    draw("path", { d: detail, class: "detail" }, element);
    draw("circle", { cx: 0.87, cy: 0.13, r: 0.06 }, element);
    return { element, symbol, start };
  }

  function choose(index) {
    solution = solutions[index];
    const goalRows = solution.goal.split("/");
    [goal, rows, columns] = [goalRows.join(""), goalRows.length, goalRows[0].length];
    stepper.dataset.goal = solution.goal;
    drawGrid();
    pieces = [...solution.board.replaceAll("/", "")].map(drawPiece);
    const chips = solution.names.map((name, index) => {
      const chip = Object.assign(document.createElement("button"), { textContent: name });
      chip.tabIndex = -1;
      chip.addEventListener("click", () => show(index + 1));
      return chip;
    });
    byId("moves").replaceChildren(...chips);
    show(0);
  }

  function show(wanted) {
    const total = solution.moves.length;
    step = Math.max(0, Math.min(total, wanted));
    const standing = [...pieces];
    for (const [from, to] of solution.moves.slice(0, step)) {
      [standing[to], standing[from]] = [standing[from], standing[to]];
    }
    standing.forEach((piece, cell) => {
      if (!piece) return;
      const { x, y } = place(cell);
      piece.element.style.transform = `translate(${x}px, ${y}px)`;
      piece.element.classList.toggle("misplaced", piece.symbol !== goal[cell]);
    });
    const symbols = standing.map((piece, cell) => piece?.symbol ?? (goal[cell] === "#" ? "#" : "*"));
    describe(symbols.join("").match(new RegExp(`.{${columns}}`, "g")).join("/"), total);
  }

  function describe(position, total) {
    const moved = solution.moves[step - 1] ?? [];
    squares.forEach((square, cell) => square.classList.toggle("moved", moved.includes(cell)));
    board.dataset.position = position;
    board.setAttribute("aria-label", `The board ${position}`);
    const reached = position === solution.goal ? ": the goal" : "";
    byId("progress").textContent = `Move ${step} of ${total}${reached}`;
    for (const id of ["first", "previous"]) byId(id).classList.toggle("spent", step === 0);
    for (const id of ["next", "last"]) byId(id).classList.toggle("spent", step === total);
    [...byId("moves").children].forEach((chip, index) => {
      chip.className = index === step - 1 ? "current" : index < step ? "played" : "";
    });
  }

  const targets = {
    first: () => 0,
    previous: () => step - 1,
    next: () => step + 1,
    last: () => Infinity,
  };
  for (const [id, target] of Object.entries(targets)) {
    byId(id).addEventListener("click", () => show(target()));
  }
  byId("solution").addEventListener("change", (event) => choose(event.target.selectedIndex));
  document.addEventListener("keydown", (event) => {
    const target = { ArrowLeft: targets.previous, ArrowRight: targets.next }[event.key];
    // With a modifier the keys are the browser's, and in a wide table they scroll it.
    const scrolls = event.target.matches?.(".scroll") && event.target.scrollWidth > event.target.clientWidth;
    if (!target || scrolls || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    show(target());
  });
  stepper.hidden = false;
  choose(byId("solution").selectedIndex);
}

document.querySelectorAll("#stepper").forEach(startStepper);
