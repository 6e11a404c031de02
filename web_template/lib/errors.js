/** An error whose message names the cause and the remedy, fit to show to a person. */
export class TabshipError extends Error {
  /**
   * @param {"input" | "length" | "download" | "site" | "backend"} code What is at fault, for programs to branch on.
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.name = "TabshipError";
    this.code = code;
  }
}
