/** An engine that streams the given texts, one for each call and four characters at a time, and keeps its `calls`. */
export function scriptedEngine(outputs) {
  const calls = [];
  return {
    calls,
    async generateRaw(prompt, onToken, options = {}) {
      const output = outputs[calls.push({ prompt, options }) - 1];
      for (const piece of output.match(/.{1,4}/gs) ?? []) {
        await null;
        options.signal?.throwIfAborted();
        onToken(piece);
      }
      return output;
    },
  };
}
