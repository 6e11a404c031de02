/** Writes one description of things as Turtle and as JSON-LD. A string is always a literal, whatever it spells. */

import { DataFactory, Writer } from "../../vendor/n3.js";
import { jsonText } from "./json.js";

/** @typedef {string | number | boolean | Date | {id: string}} Term */
/** @typedef {Term | null | undefined} Value The last two are left out. */

/**
 * Every name has the form `prefix:local`.
 * @typedef {{id: string, types: string[], properties: Record<string, Value | Value[]>}} Thing
 */
/** @typedef {{prefixes: Record<string, string>, things: Thing[]}} RdfGraph */

const BUILT_IN = Object.freeze({
  rdf: "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
  rdfs: "http://www.w3.org/2000/01/rdf-schema#",
  owl: "http://www.w3.org/2002/07/owl#",
  xsd: "http://www.w3.org/2001/XMLSchema#",
});

/**
 * A name made of any text. Different parts give different names.
 * @param {string} prefix
 * @param {(string | number)[]} parts
 */
export function named(prefix, ...parts) {
  // Dots too, or a reader would resolve ".." as a step in a path.
  const escaped = parts.map((part) => encodeURIComponent(String(part).toWellFormed()).replaceAll(".", "%2E"));
  return `${prefix}:${escaped.join("/")}`;
}

/** @param {RdfGraph} graph */
export function toTurtle(graph) {
  const { namedNode, literal } = DataFactory;
  const prefixes = { ...BUILT_IN, ...graph.prefixes };
  /** @param {string} name */
  const node = (name) => namedNode(expanded(name, prefixes));
  const writer = new Writer({ prefixes });
  for (const { id, types, properties } of graph.things) {
    for (const type of types) writer.addQuad(node(id), node("rdf:type"), node(type));
    for (const [property, terms] of statedIn(properties)) {
      for (const { link, text, datatype } of terms) {
        writer.addQuad(node(id), node(property), link ? node(link) : literal(text, node(datatype)));
      }
    }
  }
  let turtle = "";
  writer.end((_error, result) => {
    turtle = result;
  });
  return turtle;
}

/** @param {RdfGraph} graph */
export function toJsonLd(graph) {
  const prefixes = { ...BUILT_IN, ...graph.prefixes };
  /** @param {ReturnType<typeof spelt>} term */
  const asJson = ({ link, text, datatype }) => {
    if (link) return { "@id": link };
    return datatype === "xsd:string" ? text : { "@value": text, "@type": datatype };
  };
  const things = graph.things.map(({ id, types, properties }) => ({
    "@id": id,
    ...(types.length > 0 && { "@type": types }),
    ...Object.fromEntries(
      statedIn(properties).map(([name, terms]) => [name, terms.length === 1 ? asJson(terms[0]) : terms.map(asJson)]),
    ),
  }));
  return jsonText({ "@context": prefixes, "@graph": things });
}

/**
 * @param {string} name
 * @param {Record<string, string>} prefixes
 */
function expanded(name, prefixes) {
  const [prefix] = name.split(":", 1);
  if (!Object.hasOwn(prefixes, prefix)) throw new Error(`The prefix of ${name} is not declared.`);
  return prefixes[prefix] + name.slice(prefix.length + 1);
}

/** @param {Thing["properties"]} properties */
function statedIn(properties) {
  return Object.entries(properties).flatMap(([name, values]) => {
    const terms = [values].flat().flatMap((value) => (value === null || value === undefined ? [] : spelt(value)));
    return terms.length > 0 ? [/** @type {const} */ ([name, terms])] : [];
  });
}

/**
 * @param {Term} term
 * @returns {{link?: string, text: string, datatype: string}}
 */
function spelt(term) {
  if (term instanceof Date) return { text: term.toISOString(), datatype: "xsd:dateTime" };
  if (typeof term === "object") return { link: term.id, text: "", datatype: "" };
  if (typeof term === "string") return { text: term.toWellFormed(), datatype: "xsd:string" };
  const datatype = typeof term === "boolean" ? "boolean" : Number.isSafeInteger(term) ? "integer" : "double";
  return { text: String(term), datatype: `xsd:${datatype}` };
}
