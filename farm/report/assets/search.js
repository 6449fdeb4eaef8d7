// A name or a phrase matches whole, so that "age" does not find "stage".
// Scripts such as Chinese put no spaces between words, and match anywhere.
const LETTER = /[\p{sc=Latin}\p{sc=Greek}\p{sc=Cyrillic}\p{N}\p{M}]/u;
const folded = (words) => words.normalize("NFC").toLowerCase().replace(/[\s_]+/g, " ").trim();

function holdsPhrase(text, phrase, unfinished = false) {
  const joins = (edge, beside = "") => LETTER.test(edge) && LETTER.test(beside);
  for (let at = text.indexOf(phrase); at >= 0; at = text.indexOf(phrase, at + 1)) {
    if (!joins(phrase[0], text[at - 1]) && (unfinished || !joins(phrase.at(-1), text[at + phrase.length]))) return true;
  }
  return false;
}

// For each phrase of the query, the conditions that match it. A rule needs one of each.
function searched(query) {
  const texts = items.map((item) => folded(item.text));
  const known = [...texts, ...data.columns.map(({ name }) => folded(name))];
  const isWhole = (phrase) => known.some((text) => holdsPhrase(text, phrase));
  const whole = folded(query);
  const isOne = whole && known.some((text) => holdsPhrase(text, whole, true));
  const phrases = isOne ? [whole] : whole.split(/,|(?:^| )(?:if|and|then)(?= |$)/).map(folded).filter(Boolean);
  return phrases.map((phrase) => {
    const unfinished = !isWhole(phrase);
    return new Set(items.filter((_, at) => holdsPhrase(texts[at], phrase, unfinished)));
  });
}
