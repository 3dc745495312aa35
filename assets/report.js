// The script of the report page. The page reads without it; this adds the keyboard, the filter and the theme.

const root = document.documentElement;
const pane = /** @type {HTMLElement} */ (document.getElementById('run'));
const shown = /** @type {HTMLElement} */ (document.getElementById('shown'));
const filter = /** @type {HTMLInputElement} */ (document.getElementById('filter'));
const faultsOnly = /** @type {HTMLInputElement} */ (document.getElementById('faults'));

/** @type {HTMLAnchorElement | undefined} */
let current;

/**
 * @param {ParentNode} [within]
 * @returns {HTMLAnchorElement[]} the cells that the filter lets through
 */
function cells(within = document) {
  return [...within.querySelectorAll('a')].filter((link) => link.matches('tr:not([hidden]) .cell'));
}

/** @param {Element} cell */
function isFault(cell) {
  return !cell.classList.contains('passed');
}

/**
 * Shows a cell's run. Only that cell is a tab stop, so that Tab does not walk through a thousand.
 * @param {HTMLAnchorElement | undefined} cell
 */
function choose(cell) {
  if (!cell || cell === current) return;
  current?.removeAttribute('aria-current');
  current?.setAttribute('tabindex', '-1');
  current = cell;
  cell.setAttribute('aria-current', 'true');
  cell.setAttribute('tabindex', '0');
  // This is our own markup, in which the run's text was escaped when the page was written.
  shown.innerHTML = document.getElementById(cell.hash.slice(1))?.textContent ?? '';
  pane.scrollTop = 0;
}

/** @param {HTMLAnchorElement | undefined} cell */
function goTo(cell) {
  if (!cell) return;
  choose(cell);
  cell.focus();
  history.replaceState(null, '', cell.hash);
}

/**
 * @param {HTMLAnchorElement} cell
 * @param {1 | -1} step
 * @returns {HTMLAnchorElement | undefined} the cell in the same place, one row down or up
 */
function across(cell, step) {
  const rows = [...document.querySelectorAll('tr:not([hidden]):has(.cell)')];
  const index = rows.findIndex((row) => row.contains(cell));
  const [from = [], to = []] = [rows[index], rows[index + step]].map((row) => row && cells(row));
  return to[Math.min(from.indexOf(cell), to.length - 1)];
}

/** @type {Record<string, (cell: HTMLAnchorElement, all: HTMLAnchorElement[]) => HTMLAnchorElement | undefined>} */
const MOVES = {
  ArrowLeft: (cell, all) => all[all.indexOf(cell) - 1],
  ArrowRight: (cell, all) => all[all.indexOf(cell) + 1],
  ArrowUp: (cell) => across(cell, -1),
  ArrowDown: (cell) => across(cell, 1),
  Home: (_, all) => all[0],
  End: (_, all) => all.at(-1),
  n: (cell, all) => [...all.slice(all.indexOf(cell) + 1), ...all].find(isFault),
  Escape: (cell) => cell,
};

/** @param {KeyboardEvent} event */
function onKey(event) {
  const { key, target } = event;
  if (!current || event.ctrlKey || event.metaKey || event.altKey || (target === filter && key !== 'Escape')) return;
  // Away from the grid, the arrows are for scrolling.
  const move = target === current || key === 'n' || key === 'Escape' ? MOVES[key] : undefined;
  if (move) goTo(move(current, cells()));
  else if (key === '/') filter.focus();
  else if (key === 'Enter' && target === current) pane.focus();
  else return;
  event.preventDefault();
}

/** @param {MouseEvent} event */
function onClick(event) {
  if (!(event.target instanceof HTMLAnchorElement)) return;
  event.preventDefault();
  goTo(event.target);
  // On a narrow screen the run lies below the grid.
  if (getComputedStyle(pane).position !== 'sticky') pane.scrollIntoView();
}

function applyFilter() {
  const wanted = filter.value.toLowerCase();
  for (const row of document.querySelectorAll('tr:has(.cell)')) {
    const named = row.firstElementChild?.textContent?.toLowerCase().includes(wanted);
    row.toggleAttribute('hidden', !named || (faultsOnly.checked && !row.querySelector('.cell:not(.passed)')));
  }
  if (current?.closest('[hidden]')) choose(cells()[0]);
}

function followAddress() {
  const all = cells();
  choose(all.find((cell) => cell.hash === location.hash) ?? current ?? all.find(isFault) ?? all[0]);
}

function switchTheme() {
  const dark = root.dataset.theme ? root.dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  root.dataset.theme = dark ? 'light' : 'dark';
}

root.classList.add('scripted');
for (const cell of cells()) cell.setAttribute('tabindex', '-1');
document.getElementById('theme')?.addEventListener('click', switchTheme);
document.getElementById('grid')?.addEventListener('click', onClick);
document.getElementById('grid')?.addEventListener('input', applyFilter);
addEventListener('keydown', onKey);
addEventListener('hashchange', followAddress);
followAddress();
