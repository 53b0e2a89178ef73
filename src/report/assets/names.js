// The names of functions: as they are stored, demangled, and shortened for display.

function storedName(symbol) {
  const entry = data.symbols[symbol];
  return Array.isArray(entry) ? entry[1] : entry;
}

function readableName(symbol) {
  const entry = data.symbols[symbol];
  return Array.isArray(entry) ? entry[0] : entry;
}

// Splits `file.cc;int ns::Class<T>::method(char) const` into the scopes `file.cc`, `ns` and
// `Class<T>`, the name `method` and the rest. The return type, which only templates have, goes.
function parseName(text) {
  const fileEnd = text.indexOf(';');
  const file = text.slice(0, Math.max(fileEnd, 0));
  let scopes = [], start = fileEnd + 1, depth = 0, end = start;
  for (; end < text.length; end++) {
    const c = text[end];
    if (end === start && /^operator\W/.test(text.slice(end, end + 9))) {
      const parameters = text.indexOf('(', end + 9);
      end = parameters < 0 ? text.length : parameters;
      break;
    }
    if (c === '(' && !depth && end > start) {
      // A lambda or a local class has a whole function as its scope.
      const local = /^\([^()]*\)( const)?(?=::)/.exec(text.slice(end));
      if (local) end += local[0].length - 1;
      else if (text.startsWith('decltype(', start)) depth++;
      else break;
    } else if ('<({['.includes(c)) {
      depth++;
    } else if ('>)}]'.includes(c)) {
      depth--;
    } else if (!depth && c === ' ' && text.includes('(', end)) {
      [scopes, start] = [[], end + 1];
    } else if (!depth && text.startsWith('::', end)) {
      scopes.push(text.slice(start, end));
      start = ++end + 1;
    }
  }
  return {file, scopes, name: text.slice(start, end), rest: text.slice(end)};
}

const withoutLongArguments = word => word.replace(/(?<!^operator<?)<.{12,}>/s, '<…>');

// What comes before the function's own name, that name, and the rest. Unless `isWhole`, a long path
// is cut, and so are the return type and long template arguments of a demangled name.
function nameParts(symbol, isWhole) {
  const text = readableName(symbol);
  const {file, scopes, name, rest} = parseName(text);
  const isBrief = !isWhole && text !== storedName(symbol);
  const prefix = file && `${file};`;
  const scope = isBrief ? scopes.map(word => `${withoutLongArguments(word)}::`).join('')
    : text.slice(prefix.length, text.length - name.length - rest.length);
  return [(isWhole ? prefix : prefix.replace(/^.{16,}\//s, '…/')) + scope,
    isBrief ? withoutLongArguments(name) : name, rest];
}

const shownNames = [];
const shownName = symbol => shownNames[symbol] ??= nameParts(symbol, false).join('');

// Where room is short, the style cuts the two ends first.
function symbolElement(symbol, isWhole) {
  const [scope, name, rest] = nameParts(symbol, isWhole);
  return html('span', {class: 'symbol'}, scope && html('span', {}, scope), html('b', {}, name),
    rest && html('i', {}, rest));
}
