// The cards of the list, and their parts.

const REFERRERS_AT_ONCE = 20;

// Control characters, and those that reorder the text around them.
const STEERING = /[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu;
const shown = (text) => text.replace(STEERING, (character) => `\\u{${character.codePointAt(0).toString(16)}}`);

const capital = (text) => text[0].toUpperCase() + text.slice(1);

// Only a web address is a link.
function address(url, text = url) {
  return /^https?:\/\//.test(url) && URL.canParse(url)
    ? make('a', { className: 'url', href: url, target: '_blank', rel: 'noreferrer' }, shown(text))
    : make('span', { className: 'url' }, shown(text));
}

function copyButton(text) {
  const button = make('button', { type: 'button', ariaLabel: `Copy ${shown(text)}` }, 'Copy');
  button.onclick = () => {
    // Unlike `navigator.clipboard`, this also works where the report is served over plain http.
    const fill = (event) => {
      event.clipboardData.setData('text/plain', text);
      event.preventDefault();
    };
    document.addEventListener('copy', fill);
    button.textContent = document.execCommand('copy') ? 'Copied' : 'Not copied';
    document.removeEventListener('copy', fill);
    setTimeout(() => (button.textContent = 'Copy'), 1500);
  };
  return button;
}

// Shows the first of `items`, and more at each press of a button.
function inParts(parent, items, size, render) {
  let count = 0;
  const more = make('button', { type: 'button', className: 'more' });
  const showNext = () => {
    const part = items.slice(count, (count += size)).map(render);
    parent.append(...part);
    more.textContent = `Show ${number(Math.min(size, items.length - count))} more of ${number(items.length - count)}`;
    more.hidden = count >= items.length;
    return part[0];
  };
  // The keyboard goes on where the new part begins.
  more.onclick = () => Object.assign(showNext(), { tabIndex: -1 }).focus();
  showNext();
  return make('div', {}, parent, more);
}

const head = (url, text = url) =>
  make('div', { className: 'head' }, make('h2', { className: 'url' }, address(url, text)), copyButton(text));

const facts = (finding) =>
  make('p', { className: `facts ${finding.verdict}` },
    make('span', { className: 'verdict' }, finding.verdict), make('span', {}, shown(finding.message)),
    finding.new ? make('span', { className: 'new' }, 'new')
      : make('span', { className: 'quiet' }, `since ${finding.since.slice(0, 10)}`));

const advice = ({ suggestion, reason }) =>
  suggestion && make('p', { className: 'advice' },
    make('span', {}, reason === 'permanent_redirect' ? 'Link to ' : 'Did you mean ', address(suggestion)), copyButton(suggestion));

const chain = ({ redirects }) =>
  redirects && make('ol', { className: 'chain', ariaLabel: 'Redirects' },
    ...redirects.map((hop) => make('li', {}, make('span', { className: 'quiet' }, `${hop.status} `), address(hop.to))));

const position = ({ line, column }) => line && make('span', { className: 'url quiet' }, `:${line}:${column}`);

const written = ({ text, element, href }) =>
  make('span', { className: 'quiet' }, text ? `“${shown(text)}” ` : element && `<${element}> `, href && make('code', {}, shown(href)));

function targetCard(finding, referrers) {
  const card = make('article', { className: `card ${finding.verdict}` }, head(finding.url), facts(finding), chain(finding), advice(finding));
  if (!finding.reach) return card;
  const row = (link) =>
    make('li', { className: 'link' }, make('span', {}, address(link.page, link.file), position(link)), written(link));
  const matching = referrers.length < finding.referrer_count ? `; ${number(referrers.length)} found` : '';
  card.append(make('details', { open: referrers.length <= 3 },
    make('summary', { className: finding.template ? 'template' : '' }, capital(finding.reach) + matching),
    inParts(make('ul', { className: 'rows' }), referrers, REFERRERS_AT_ONCE, row)));
  return card;
}

// `links` are pairs of a finding and its referrer on this page. Those with no referrer have no `page`.
function pageCard(page, links) {
  const row = ([finding, link]) =>
    make('li', {},
      make('div', { className: 'link' }, address(finding.url),
        link && make('span', {}, written(link), link.line && make('span', { className: 'quiet' }, ` at ${link.line}:${link.column}`))),
      facts(finding), finding.template && make('p', { className: 'quiet' }, capital(finding.reach)), chain(finding), advice(finding));
  return make('article', { className: `card ${links[0][0].verdict}` },
    page ? head(page, links[0][1].file) : make('h2', { className: 'url' }, 'Linked from no page'),
    inParts(make('ul', { className: 'rows' }), links, REFERRERS_AT_ONCE, row));
}

const fixedCard = (url) =>
  make('article', { className: 'card fixed' }, head(url), make('p', { className: 'facts' }, make('span', { className: 'verdict' }, 'fixed')));

