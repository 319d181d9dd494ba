// A downloader for Node.js 18 or later: a Request on each line in, a Response on each line out.
// docs/reference/workers.md describes the records.
// Answers may leave in any order, so downloads overlap.
const readline = require("node:readline");

const REASONS = {
  TimeoutError: "timeout",
  TooLarge: "too_large",
  ENOTFOUND: "no_such_host",
  EAI_AGAIN: "dns_failed",
  ECONNRESET: "connection_reset",
  UND_ERR_SOCKET: "connection_reset",
};

async function download({ id, url, meta_data: { headers, proxy, timeout, max_bytes } }) {
  if (proxy) return { id, error: "this downloader cannot use a proxy" };
  try {
    const response = await fetch(url, {
      headers,
      redirect: "manual", // newscrawl checks each hop against the whitelists and robots.txt
      signal: AbortSignal.timeout(Math.ceil(timeout * 1000)),
    });
    const content = await readBody(response, max_bytes);
    const received = Object.fromEntries(response.headers);
    received["set-cookie"] = response.headers.getSetCookie();
    return {
      id,
      url,
      status: response.status,
      content: content.toString("base64"),
      meta_data: { headers: received },
    };
  } catch (error) {
    const reason = REASONS[error.cause?.code ?? error.name] ?? "connect_failed";
    return { id, url, status: 0, meta_data: { reason, detail: String(error.cause ?? error) } };
  }
}

async function readBody(response, maxBytes) {
  const chunks = [];
  let size = 0;
  for await (const chunk of response.body ?? []) {
    size += chunk.length;
    if (size > maxBytes) throw Object.assign(new Error("body too large"), { name: "TooLarge" });
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

readline.createInterface({ input: process.stdin }).on("line", async (line) => {
  console.log(JSON.stringify(await download(JSON.parse(line))));
});
