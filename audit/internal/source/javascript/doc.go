// Package javascript is the [locator.Language] for TypeScript and JavaScript, a published package's dist/ included.
//
// Whatever carries a name together with a description or a schema may be a declaration (idioms.go).
// An evaluator follows names through constants, imports, calls and classes (eval*.go). A name that is
// a parameter or a loop variable is tried with each caller and each element (context.go), which finds
// a wrapper's prefix and the parameters that it adds. Of several places with one name, the one most
// like the listed item wins, and a tie gives no edit (choose.go). A name that cannot be worked out is
// matched by its known parts, or by the description.
//
// # Declarations
//
//   - SDK 1 and 2: server.registerTool("count", { inputSchema }, run), registerPrompt, registerResource.
//   - Positional: server.tool("count", "Counts.", shape, run), server.prompt, server.resource.
//   - Objects: { name: "count", inputSchema } in a list handler, a file of its own, addTool, a decorator or any wrapper.
//   - Classes and modules: a name and a schema as fields, getters, constructor assignments, arguments of super, or exports.
//   - Maps: { count: tool({ description, parameters }) }.
//   - Any other call or table row: add("count", "Counts.", shape, run), tool("count").input(schema).
//   - The server: new McpServer, the SDK's new Server, new FastMCP, a subclass, or a handler that answers initialize.
//
// # What is followed
//
//   - Values: constants, enums, templates, spreads, destructuring, defaults, conditionals, shape.key = …, and results of the project's functions.
//   - Schemas: zod 3 and 4, TypeBox, valibot, ArkType, literal JSON Schema, and lists of { name, … }, under any of schemaKeys.
//   - Composition: .shape, extend, merge, pick, omit, arrays, tuples, records, unions, intersections and $defs.
//   - Converters: zodToJsonSchema, z.toJSONSchema, and any function that is handed a schema.
//   - Modules: import, require, re-exports, JSON, tsconfig's paths and baseUrl, package.json's imports, and the sources of workspace packages.
//   - Prints: console.log, info and debug, process.stdout.write, and a logger's call.
//   - The author's words: a comment after or above a parameter, its @param tag, and a block comment above a handler or a registration.
//
// A parameter that is reached by a guess, such as past a spread that cannot be followed, is exact only if
// its schema has just the listed properties. If the schema cannot be reached, the most similar one near the
// tool is taken. Not followed: schemas from TypeScript types or files read at run time, and node_modules.
//
// # Edits
//
// A parameter gets .describe() or a description key. A description or annotations become a key, or
// an argument of the positional form. A project's
// wrapper gets a key only if it is seen to pass it on or, where its code is not found, another tool writes it.
// A schema is closed by .strict() or additionalProperties, but not the top of a positional or wrapped zod
// schema. A raw shape becomes z.object(…).strict(), unless the lockfile has an SDK before 1.23. A shared
// constant is overridden rather than changed: { ...WRITES, destructiveHint: true }.
//
// There is no edit for zod/mini or another builder, for closing a schema that says passthrough or catchall,
// for a value that is computed or that an unknown spread may set, for a logger, or in a minified or JSON file.
package javascript
