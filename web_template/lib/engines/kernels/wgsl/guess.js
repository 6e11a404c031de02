/** Guesses the token that the chat family's sampler will pick, so that the GPU can go on without waiting for it. */

import { joining } from "./text.js";

const THREADS = 256;
export const MAX_CANDIDATES = 64;
export const MAX_GUESSES = 16;

export const GUESS = `
struct Settings {
  tokenCount: u32, candidates: u32, temperature: f32, topP: f32, minP: f32, penalty: f32,
  draws: array<vec4f, ${MAX_GUESSES / 4}>,
}
struct State { guess: u32, drawn: u32, seen: array<u32> }
struct Candidate { score: f32, id: u32 }
const NONE = Candidate(-3e38, ~0u);
@group(0) @binding(0) var<storage, read> logits: array<f32>;
@group(0) @binding(1) var<storage, read_write> state: State;
@group(0) @binding(2) var<uniform> settings: Settings;

fn candidate(id: u32) -> Candidate {
  let logit = logits[id];
  let isSeen = ((state.seen[id / 32] >> (id % 32)) & 1) == 1;
  return Candidate(select(logit, select(logit / settings.penalty, logit * settings.penalty, logit < 0), isSeen), id);
}
fn beats(a: Candidate, b: Candidate) -> bool { return a.score > b.score || (a.score == b.score && a.id < b.id); }
fn better(a: Candidate, b: Candidate) -> Candidate { if (beats(b, a)) { return b; } return a; }
${joining("best", { threads: THREADS, type: "Candidate", join: (a, b) => `better(${a}, ${b})` })}
var<workgroup> ranked: array<Candidate, ${MAX_CANDIDATES}>;

fn odds(rank: u32) -> f32 { return exp((ranked[rank].score - ranked[0].score) / settings.temperature); }
fn oddsUpTo(count: u32) -> f32 {
  var sum = 0.0;
  for (var rank = 0u; rank < count; rank++) { sum += odds(rank); }
  return sum;
}
fn rankPassing(share: f32, count: u32) -> u32 {
  var left = share * oddsUpTo(count);
  for (var rank = 0u; rank < count; rank++) {
    left -= odds(rank);
    if (left < 0) { return rank; }
  }
  return count - 1;
}
fn draw() -> u32 {
  var count = settings.candidates;
  if (count > 1 && settings.topP < 1) { count = rankPassing(settings.topP, count) + 1; }
  while (count > 1 && odds(count - 1) < settings.minP) { count--; }
  if (count == 1) { return ranked[0].id; }
  let share = settings.draws[state.drawn / 4][state.drawn % 4];
  state.drawn++;
  return ranked[rankPassing(share, count)].id;
}
@compute @workgroup_size(${THREADS})
fn main(@builtin(local_invocation_index) t: u32) {
  var own = NONE;
  for (var id = t; id < settings.tokenCount; id += ${THREADS}) { own = better(own, candidate(id)); }
  for (var rank = 0u; rank < settings.candidates; rank++) {
    let winner = best(own, t);
    if (t == 0) { ranked[rank] = winner; }
    if (rank + 1 == settings.candidates) { break; }
    // All the threads find the winner's thread its next best.
    let owner = winner.id % ${THREADS};
    var next = NONE;
    for (var id = owner + t * ${THREADS}; id < settings.tokenCount; id += ${THREADS ** 2}) {
      if (beats(winner, candidate(id))) { next = better(next, candidate(id)); }
    }
    next = best(next, t);
    if (t == owner) { own = next; }
  }
  storageBarrier();
  if (t == 0) {
    let id = min(draw(), settings.tokenCount - 1);
    state.guess = id;
    state.seen[id / 32] |= 1u << (id % 32);
  }
}`;
