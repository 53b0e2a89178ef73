// Source text, coloured by its syntax and marked where it never ran.

const KEYWORDS = new Set(`alignas alignof as async auto await bool break case catch char class
  co_await co_return co_yield concept const consteval constexpr continue crate decltype default
  delete do double dyn else enum explicit extern false float fn for friend goto if impl in inline
  int let long loop match mod move mut namespace new noexcept nullptr operator override private
  protected pub public requires return self short signed sizeof static struct switch template this
  throw trait true try typedef typename union unsafe unsigned use using virtual void volatile where
  while`.split(/\s+/));

// Enough for C, C++ and Rust. The groups are in the order of STYLES.
const TOKEN = new RegExp([
  /(\/\/.*|\/\*[^]*?(?:\*\/|$))/,
  /("(?:[^"\\\n]|\\[^])*"?|'(?:[^'\\\n]|\\.[^'\n]{0,9})')/,
  /(\d[\w.']*)/,
  /(#[ \t]*[a-z]+)/,
  /(\w+)/,
].map(part => part.source).join('|'), 'g');
const STYLES = ['', 'comment', 'string', 'numeral', 'directive', 'keyword'];
const NEVER_RAN = 8; // A bit above the styles.

class SourceText {
  constructor(text, regions) {
    this.text = text;
    this.starts = [0, 0]; // By line number.
    for (let at = 0; (at = text.indexOf('\n', at) + 1);) this.starts.push(at);
    if (!text.endsWith('\n')) this.starts.push(text.length + 1);
    this.lineCount = this.starts.length - 2;
    this.encoded = new Map();
    this.styles = new Uint8Array(text.length);
    for (const match of text.matchAll(TOKEN)) {
      const style = match.findIndex((group, i) => i && group);
      if (STYLES[style] !== 'keyword' || KEYWORDS.has(match[0]))
        this.styles.fill(style, match.index, match.index + match[0].length);
    }
    // Outer regions come first.
    this.neverRan = new Uint8Array(text.length);
    for (const {start, end, count} of regions)
      this.neverRan.fill(count ? 0 : NEVER_RAN, this.offsetOf(start), this.offsetOf(end));
  }

  line(number) {
    return number > this.lineCount ? ''
      : this.text.slice(this.starts[number], this.starts[number + 1] - 1).replace(/\r$/, '');
  }

  // Columns count bytes of UTF-8.
  offsetOf([number, column]) {
    if (number > this.lineCount) return this.text.length;
    if (!this.encoded.has(number)) {
      const line = this.line(number);
      this.encoded.set(number,
        /[^\0-\x7f]/.test(line) ? new TextEncoder().encode(line) : line.length);
    }
    const bytes = this.encoded.get(number);
    return this.starts[number] + (typeof bytes === 'number' ? Math.min(column - 1, bytes)
      : new TextDecoder('utf-8', {ignoreBOM: true}).decode(bytes.subarray(0, column - 1)).length);
  }

  excerpt({start, end}) {
    return this.text.slice(this.offsetOf(start), this.offsetOf(end)).replace(/\s+/g, ' ') ||
      `column ${start[1]}`;
  }

  // The part of a line that a mark may span: not its indentation, nor a comment at its end.
  codeSpan(number) {
    const line = this.line(number), start = this.starts[number];
    const isCode = i => STYLES[this.styles[start + i]] !== 'comment' && line[i] > ' ';
    let first = 0, end = line.length;
    while (first < end && !isCode(first)) first++;
    while (first < end && !isCode(end - 1)) end--;
    return [start + first, start + end];
  }

  hasMark(number) {
    return this.neverRan.subarray(...this.codeSpan(number)).includes(NEVER_RAN);
  }

  // The line as nodes. With `marks`, what never ran on it is in <mark>.
  nodes(number, marks) {
    const line = this.line(number), start = this.starts[number], nodes = [];
    const [first, end] = marks ? this.codeSpan(number) : [0, 0];
    const styleAt = i => this.styles[start + i] |
      (start + i >= first && start + i < end ? this.neverRan[start + i] : 0);
    for (let from = 0, to = 1; from < line.length; from = to++) {
      while (to < line.length && styleAt(to) === styleAt(from)) to++;
      const piece = line.slice(from, to), style = STYLES[styleAt(from) % NEVER_RAN];
      const tag = styleAt(from) & NEVER_RAN ? 'mark' : style && 'span';
      nodes.push(tag ? html(tag, {class: style}, piece) : piece);
    }
    return nodes;
  }
}
