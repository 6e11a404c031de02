/**
 * Runs a chat template as Python's Jinja does, and fails on what it cannot.
 *
 * `@huggingface/jinja` 0.5.13 parses it. That library's own interpreter writes other text than Python for much that tools
 * bring: it prints None as nothing, objects as JSON and 1.0 as 1, and it ignores the argument of `strip`.
 */

import { float } from "../../../python-json.js";
import { strftime } from "./dates.js";
import { filterNamed, passes } from "./filters.js";
import { attribute, item, slice } from "./members.js";
import { fail, isTrue, items, Namespace, operate, signed, str, tuple } from "./values.js";

/** @import { Callable, Value } from "./values.js" */

/** @typedef {any} Node The parser does not export its nodes' types. */
/** @typedef {Record<string, Value>} Scope It inherits from the scope around it. */
/** @typedef {"Break" | "Continue" | undefined} Jump */

// As in Jinja's sandbox.
const MAX_RANGE = 100_000;

/** @type {(positional: Value[], named: Map<string, Value>) => Map<Value, Value>} */
const dict = ([first = []], named) => new Map([...first, ...named]);

const GLOBALS = {
  true: true,
  True: true,
  false: false,
  False: false,
  none: null,
  None: null,
  dict,
  /** @type {Callable} */
  namespace: (positional, named) => new Namespace(dict(positional, named)),
  raise_exception: signed("message", (message) => fail(str(message))),
  /** @type {Callable} */
  range(bounds) {
    const [start, stop, step = 1] = bounds.length === 1 ? [0, ...bounds] : bounds;
    const length = Math.max(Math.ceil((stop - start) / step), 0);
    return length <= MAX_RANGE ? Array.from({ length }, (_, n) => start + n * step) : fail("a range is too long");
  },
};

/**
 * @param {{parsed: Node}} template
 * @param {Map<any, Value>} variables
 * @param {Date} now
 */
export function render(template, variables, now) {
  const clock = { strftime_now: signed("format", (format) => strftime(now, format)) };
  return textOf(
    template.parsed.body,
    Object.assign(Object.create(null), GLOBALS, clock, Object.fromEntries(variables)),
  );
}

/** @type {(body: Node[], outer: Scope) => string} */
function textOf(body, outer) {
  /** @type {string[]} */
  const pieces = [];
  run(body, Object.create(outer), pieces);
  return pieces.join("");
}

/** @type {(body: Node[], scope: Scope, pieces: string[]) => Jump} */
function run(body, scope, pieces) {
  for (const node of body) {
    switch (node.type) {
      case "Comment":
        break;
      case "Break":
      case "Continue":
        return node.type;
      case "If": {
        const jump = run(isTrue(evaluate(node.test, scope)) ? node.body : node.alternate, scope, pieces);
        if (jump) return jump;
        break;
      }
      case "For":
        loop(node, scope, pieces);
        break;
      case "Set":
        assign(node.assignee, node.value ? evaluate(node.value, scope) : textOf(node.body, scope), scope);
        break;
      case "Macro":
        scope[node.name.value] = macro(node.args, node.body, scope);
        break;
      case "CallStatement": {
        const [positional, named] = argumentsOf(node.call.args, scope);
        named.set("caller", macro(node.callerArgs ?? [], node.body, scope));
        pieces.push(str(functionAt(node.call.callee, scope)(positional, named)));
        break;
      }
      case "FilterStatement":
        pieces.push(str(filtered(textOf(node.body, scope), node.filter, scope)));
        break;
      default:
        pieces.push(str(evaluate(node, scope)));
    }
  }
  return undefined;
}

/** @type {(node: Node, outer: Scope, pieces: string[]) => void} What one turn sets is gone by the next. */
function loop({ loopvar, iterable, body, defaultBlock }, outer, pieces) {
  /** @param {Value} value */
  function scopeWith(value) {
    const scope = Object.create(outer);
    assign(loopvar, value, scope);
    return scope;
  }

  const sifts = iterable.type === "SelectExpression";
  const values = items(evaluate(sifts ? iterable.lhs : iterable, outer)).filter(
    (value) => !sifts || isTrue(evaluate(iterable.test, scopeWith(value))),
  );
  const { length } = values;
  if (length === 0) pieces.push(textOf(defaultBlock, outer));
  for (const [index0, value] of values.entries()) {
    const counts = { index0, index: index0 + 1, revindex: length - index0, revindex0: length - index0 - 1, length };
    const ends = { first: index0 === 0, last: index0 === length - 1 };
    const neighbours = { previtem: values[index0 - 1], nextitem: values[index0 + 1] };
    const scope = scopeWith(value);
    scope.loop = new Namespace(new Map(Object.entries({ ...counts, ...ends, ...neighbours })));
    if (run(body, scope, pieces) === "Break") break;
  }
}

/** @type {(target: Node, value: Value, scope: Scope) => void} */
function assign(target, value, scope) {
  if (target.type === "Identifier") {
    scope[target.value] = value;
  } else if (target.type === "TupleLiteral") {
    const parts = items(value);
    if (parts.length !== target.value.length) fail(`it unpacks ${parts.length} values into ${target.value.length}`);
    for (const [index, part] of parts.entries()) assign(target.value[index], part, scope);
  } else {
    const owner = evaluate(target.object, scope);
    if (!(owner instanceof Namespace)) fail("it sets a member of what is no namespace");
    owner.members.set(target.property.value, value);
  }
}

/** @type {(parameters: Node[], body: Node[], outer: Scope) => Callable} */
function macro(parameters, body, outer) {
  return (positional, named) => {
    const [scope, kwargs] = [Object.create(outer), new Map(named)];
    Object.assign(scope, { kwargs, varargs: tuple(positional.slice(parameters.length)), caller: named.get("caller") });
    kwargs.delete("caller");
    for (const [index, parameter] of parameters.entries()) {
      const name = (parameter.key ?? parameter).value;
      if (index < positional.length) scope[name] = positional[index];
      else if (kwargs.delete(name)) scope[name] = named.get(name);
      else scope[name] = parameter.key && evaluate(parameter.value, scope);
    }
    return textOf(body, scope);
  };
}

/** @type {(nodes: Node[], scope: Scope) => [Value[], Map<string, Value>]} */
function argumentsOf(nodes, scope) {
  const [positional, named] = [/** @type {Value[]} */ ([]), new Map()];
  for (const node of nodes) {
    if (node.type === "KeywordArgumentExpression") named.set(node.key.value, evaluate(node.value, scope));
    else if (node.type === "SpreadExpression") positional.push(...items(evaluate(node.argument, scope)));
    else if (node.type !== "KeywordSpreadExpression") positional.push(evaluate(node, scope));
    else for (const [name, value] of evaluate(node.argument, scope)) named.set(name, value);
  }
  return [positional, named];
}

/** @type {(node: Node, scope: Scope) => Callable} */
function functionAt(node, scope) {
  const found = evaluate(node, scope);
  return typeof found === "function" ? found : fail(`a page cannot call \`${(node.property ?? node).value}\``);
}

/** @type {(value: Value, filter: Node, scope: Scope) => Value} */
function filtered(value, filter, scope) {
  const [positional, named] = argumentsOf(filter.args ?? [], scope);
  return filterNamed((filter.callee ?? filter).value)([value, ...positional], named);
}

/** @type {(node: Node, scope: Scope) => Value} */
function evaluate(node, scope) {
  /** @param {Node} inner */
  const of = (inner) => inner && evaluate(inner, scope);
  switch (node.type) {
    case "StringLiteral":
    case "IntegerLiteral":
      return node.value;
    case "FloatLiteral":
      return float(node.value);
    case "ArrayLiteral":
      return node.value.map(of);
    case "TupleLiteral":
      return tuple(node.value.map(of));
    case "ObjectLiteral":
      return new Map(Array.from(node.value, (/** @type {Node[]} */ [key, value]) => [of(key), of(value)]));
    case "Identifier":
      return scope[node.value];
    case "MemberExpression": {
      const [owner, { property }] = [of(node.object), node];
      if (!node.computed) return attribute(owner, property.value);
      if (property.type !== "SliceExpression") return item(owner, of(property));
      return slice(owner, of(property.start), of(property.stop), of(property.step));
    }
    case "CallExpression":
      return functionAt(node.callee, scope)(...argumentsOf(node.args, scope));
    case "FilterExpression":
      return filtered(of(node.operand), node.filter, scope);
    case "TestExpression":
      return passes(node.test.value, of(node.operand)) !== node.negate;
    case "SelectExpression":
      return isTrue(of(node.test)) ? of(node.lhs) : undefined;
    case "Ternary":
      return of(isTrue(of(node.condition)) ? node.trueExpr : node.falseExpr);
    case "UnaryExpression":
      return node.operator.value === "not"
        ? !isTrue(of(node.argument))
        : operate(node.operator.value, 0, of(node.argument));
    case "BinaryExpression": {
      const [operator, left] = [node.operator.value, of(node.left)];
      if (operator === "and" || operator === "or") return isTrue(left) === (operator === "or") ? left : of(node.right);
      return operate(operator, left, of(node.right));
    }
    default:
      return fail(`a page cannot run a ${node.type}`);
  }
}
