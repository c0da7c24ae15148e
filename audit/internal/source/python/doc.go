// Package python is the [locator.Language] for Python.
//
// An evaluator follows values through the sources without running them. A scanner uses it to collect
// all that may declare an item, and what the server listed decides between the candidates. The listing
// also confirms a function, class or table row that only has the name, such as FindJarTool.apply for
// find_jar, which is exact only if the description agrees too.
//
// # What is followed
//
//   - Functions and methods: @app.tool, @app.prompt and @app.resource of the official FastMCP and MCPServer and of fastmcp;
//     add_tool(fn), app.tool()(fn), Tool.from_function and tools=[fn].
//   - Objects: Tool(...), Prompt(...), Resource(...), ResourceTemplate(...) and plain dictionaries.
//   - A project's own decorators, factories, loops over a list or dictionary, and handler classes with their bases.
//   - Names: literals, constants, enums, f-strings, fn.__name__, and prefixes from mount and import_server.
//   - Parameters: signatures less Context, pydantic models, TypedDict, dataclasses, inheritance, aliases, Annotated, unions, containers and $defs.
//   - Dictionaries: constants, ** spreads, dict(), |, comprehensions, helper functions, and a later d[key] = ... or update.
//   - Modules: relative, absolute and * imports, src layouts, and other packages of the repository.
//   - The server: its constructor, or InitializationOptions for instructions. A mounted server is passed over.
//   - Prints: print and sys.stdout.write.
//   - The author's words: a string in Annotated, a Google, Sphinx or NumPy docstring, an attribute's docstring, or a comment.
//
// Not followed: schemas loaded from files, and the logging module.
//
// # Edits
//
//	a: str              a: Annotated[str, Field(description="A.")]
//	a: int = Field(5)   a: int = Field(5, description="A.")
//	a: int = 5          a: int = Field(default=5, description="A."), in a model
//	TEXT                {**TEXT, "description": "A."}
//	@app.tool()         @app.tool(annotations=ToolAnnotations(readOnlyHint=True))
//	annotations=READS   annotations=READS.model_copy(update={"openWorldHint": False})
//	print(x)            print(x, file=sys.stderr)
//
// A tool or prompt gets a docstring or description=. fastmcp takes annotations as a dictionary, and MCPServer
// as read_only_hint; only the latter is not tested against the real SDK. A schema is closed by
// additionalProperties or ConfigDict(extra="forbid"). Missing imports are added; if the name is taken, its module is.
//
// There is no edit for closing a signature, a TypedDict or a dataclass, for a parameter with no type, for a
// computed hint or text, or for a call whose **options cannot be read.
package python
