// From the controls to the list.

const CARDS_AT_ONCE = 50;

const byId = (id) => document.getElementById(id);
const { findings, fixed, runs } = JSON.parse(byId('data').textContent);
const form = byId('controls');

// Texts are searched as they are written, and URLs also with their escapes undone.
function searchable(...texts) {
  const text = texts.filter(Boolean).join('\n');
  const decode = (escapes) => new TextDecoder().decode(Uint8Array.from(escapes.split('%').slice(1), (hex) => parseInt(hex, 16)));
  return (text.includes('%') ? `${text}\n${text.replace(/(%[\da-f]{2})+/gi, decode)}` : text).toLowerCase();
}

// The referrers that have those of the words which the finding lacks. Null if it is no match.
function matching(finding, words) {
  if (!words.length) return finding.referrers;
  finding.words ??= searchable(finding.url, finding.message, finding.reason, finding.suggestion);
  const missing = words.filter((word) => !finding.words.includes(word));
  if (!missing.length) return finding.referrers;
  const referrers = finding.referrers.filter((link) => {
    link.words ??= searchable(link.page, link.file, link.text, link.href);
    return missing.every((word) => link.words.includes(word));
  });
  return referrers.length ? referrers : null;
}

// The pages with the most to mend come first.
function byPage(found) {
  const pages = new Map();
  for (const [finding, referrers] of found) {
    for (const link of referrers.length ? referrers : [null]) {
      if (!pages.has(link?.page)) pages.set(link?.page, []);
      pages.get(link?.page).push([finding, link]);
    }
  }
  return [...pages].sort((a, b) => b[1].length - a[1].length);
}

function show(items, render, status) {
  byId('list').replaceChildren(inParts(make('div'), items, CARDS_AT_ONCE, render));
  byId('status').textContent = status;
}

function update() {
  const [search, verdict, change, group] = ['search', 'verdict', 'change', 'group'].map((name) => form[name].value);
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  const found = findings.map((finding) => [finding, matching(finding, words)]).filter(([, referrers]) => referrers);
  const mended = fixed.filter((url) => words.every((word) => searchable(url).includes(word)));
  const having = (verdict, change) =>
    found.filter(([finding]) => (verdict === 'all' || finding.verdict === verdict) && (change !== 'new' || finding.new));

  // Each choice tells how many it would show.
  for (const choice of form.verdict) choice.nextElementSibling.textContent = number(having(choice.value, change).length);
  for (const choice of form.change) {
    choice.nextElementSibling.textContent = number((choice.value === 'fixed' ? mended : having(verdict, choice.value)).length);
  }
  for (const name of ['verdict', 'group']) form[name][0].closest('fieldset').disabled = change === 'fixed';

  const listed = having(verdict, change);
  if (change === 'fixed') {
    show(mended, fixedCard, `${counted(mended.length, 'finding')} fixed since the audit before`);
  } else if (!listed.length) {
    const others = found.length ? ` The other filters have ${counted(found.length, 'finding')}.` : '';
    show([], targetCard, findings.length ? `No finding fits.${others}` : 'There are no findings.');
  } else if (group === 'page') {
    const pages = byPage(listed);
    const count = pages.filter(([page]) => page).length;
    show(pages, (page) => pageCard(...page), `${counted(listed.length, 'finding')} on ${counted(count, 'page')}`);
  } else {
    show(listed, (item) => targetCard(...item), counted(listed.length, 'finding'));
  }
}

byId('plain').remove();
if (runs.length > 1) drawChart(byId('chart'), runs);
form.verdict.value = findings[0]?.verdict ?? 'all';
form.hidden = false;
form.oninput = update;
form.onsubmit = (event) => event.preventDefault();
document.onkeydown = (event) => {
  if (event.key === '/' && event.target !== form.search) {
    event.preventDefault();
    form.search.focus();
  }
};
update();
