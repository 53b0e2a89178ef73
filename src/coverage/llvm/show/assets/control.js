// L, R and B go to the next uncovered line, region and branch. With Shift they go back.
'use strict';

function step(selector, backwards) {
  const stops = [...document.querySelectorAll(selector)];
  if (backwards) stops.reverse();
  const current = document.querySelector('.selected');
  const side = backwards ? Node.DOCUMENT_POSITION_PRECEDING : Node.DOCUMENT_POSITION_FOLLOWING;
  const next = stops.find((stop) => current?.compareDocumentPosition(stop) & side) ?? stops[0];
  if (!next) return;
  current?.classList.remove('selected');
  next.classList.add('selected');
  next.scrollIntoView({block: 'center'});
}

function next_line(backwards) { step('td.uncovered-line', backwards); }
function next_region(backwards) { step('span.region.red', backwards); }
function next_branch(backwards) { step('span.branch.red', backwards); }

document.addEventListener('keydown', (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  ({l: next_line, r: next_region, b: next_branch})[event.key.toLowerCase()]?.(event.shiftKey);
});
