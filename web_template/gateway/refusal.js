/**
 * A failure that the visitor may read. Another host's failure has status 424, since Cloudflare may put a page of its
 * own in place of a 502 or a 504.
 */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}
