const VERDICTS = ['broken', 'warning', 'unverified'];

// Strings become text nodes, so nothing from a crawled page is ever read as markup.
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

const number = (count) => count.toLocaleString('en');
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? '' : 's'}`;

// A bar for each run, with its findings stacked by verdict.
function drawChart(figure, runs) {
  const total = (run) => run.broken + run.warning + run.unverified;
  const most = Math.max(1, ...runs.map(total));
  const describe = (run) =>
    `Run ${run.number}, ${run.started.slice(0, 10)}: ${number(run.broken)} broken, ${counted(run.warning, 'warning')}, ` +
    `${number(run.unverified)} unverified${run.complete ? '' : ', incomplete'}`;
  const part = (run, verdict) =>
    run[verdict] && make('i', { className: verdict, style: `height: ${(100 * run[verdict]) / most}%` });
  const bar = (run) =>
    make('div', { className: run.complete ? 'bar' : 'bar partial', title: describe(run) },
      ...VERDICTS.map((verdict) => part(run, verdict)));

  figure.prepend(make('div', { className: 'bars', role: 'img', ariaLabel: runs.map(describe).join('. ') }, ...runs.map(bar)));
  figure.lastChild.append(`Findings in ${runs.length} runs, from ${number(total(runs[0]))} to ${number(total(runs.at(-1)))}`);
  figure.hidden = false;
}

