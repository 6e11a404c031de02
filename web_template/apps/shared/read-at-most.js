/**
 * A stream's bytes, or null as soon as there are too many.
 * @param {ReadableStream<Uint8Array<ArrayBuffer>> | null} stream
 * @param {number} mostBytes
 */
export async function readAtMost(stream, mostBytes) {
  const reader = stream?.getReader();
  const chunks = [];
  let bytes = 0;
  for (let next = await reader?.read(); next?.value; next = await reader?.read()) {
    bytes += next.value.length;
    if (bytes > mostBytes) {
      reader?.cancel().catch(() => {});
      return null;
    }
    chunks.push(next.value);
  }
  return new Blob(chunks);
}
