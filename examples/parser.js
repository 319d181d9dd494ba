// A parser for Node.js: a Response on each line in, an Item on each line out.
// docs/reference/workers.md describes the records. This parser reads the headline and adds two
// fields of its own. A field that it leaves out or sets to null is extracted as usual.
const readline = require("node:readline");

const ENTITIES = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'", nbsp: " " };

function textOf(markup) {
  return markup
    .replace(/<[^>]*>/g, "")
    .replace(/&(#x[\da-f]{1,5}|#\d{1,6}|\w+);/gi, (entity, name) =>
      name.startsWith("#")
        ? String.fromCodePoint(Number(`0${name.slice(1)}`))
        : (ENTITIES[name] ?? entity),
    )
    .replace(/\s+/g, " ")
    .trim();
}

function parse({ id, content }) {
  const html = Buffer.from(content, "base64").toString("utf8");
  const headline = /<h1\b[^>]*>(.*?)<\/h1>/is.exec(html);
  return {
    id,
    item_name: "article",
    value: {
      title: headline && textOf(headline[1]),
      images: html.match(/<img\b/gi)?.length ?? 0,
      has_video: /<video\b/i.test(html),
    },
  };
}

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  console.log(JSON.stringify(parse(JSON.parse(line))));
});
