/** A file of tools for people to start from. */

export const STARTER_FILE = {
  format: "tabship-tools",
  version: 1,
  tools: [
    {
      id: "order_status",
      whenToUse: "track an order by its number",
      slots: [{ name: "order", instruction: "the order number", kinds: ["code"] }],
      table: [
        { order: "A-1042", state: "packed", due: "Thursday" },
        { order: "A-1043", state: "on its way", due: "tomorrow" },
      ],
      reply: "Order {{order}} is {{row.state}}, and due {{row.due}}",
    },
    {
      id: "book_room",
      whenToUse: "book a meeting room",
      slots: [
        { name: "room", instruction: "the room", fixed: ["small", "large"] },
        { name: "day", instruction: "the day", kinds: ["date"] },
      ],
      sideEffect: true,
      reply: "Booked the {{room}} room for {{day}} (simulated)",
    },
  ],
  examples: [
    { title: "An order", goal: "Track order A-1042" },
    { title: "A room", goal: "Book the large room for tomorrow" },
  ],
};
