// A configuration travels in a link. It is compressed, because proxies refuse an address of more than a few thousand bytes.

/** The server takes no more, and a short link must not unpack to fill the memory. */
const mostBytes = 128 << 10;

/** @param {string} text */
export async function pack(text) {
  if (!text) return "";
  const packed = await new Response(new Blob([text]).stream().pipeThrough(new CompressionStream("deflate-raw"))).arrayBuffer();
  return btoa(Array.from(new Uint8Array(packed), (byte) => String.fromCharCode(byte)).join("")).replace(/\+/g, "-").replace(/\//g, "_").replace(/=/g, "");
}

/** @param {string} packed */
export async function unpack(packed) {
  if (!packed) return "";
  const bytes = Uint8Array.from(atob(packed.replace(/-/g, "+").replace(/_/g, "/")), (c) => c.charCodeAt(0));
  const reader = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate-raw")).pipeThrough(new TextDecoderStream()).getReader();
  let text = "";
  while (text.length <= mostBytes) {
    const { done, value } = await reader.read();
    if (done) return text;
    text += value;
  }
  throw new Error("it is too long");
}
